# Ansible's groups are not switch groups; the variable switch_group gives those.
training:
  vars:
    ansible_user: opc
  children:
    rack1:
      vars:
        switch_group: leaf1
      hosts:
        gpu[01:02]:
    rack2:
      vars:
        switch_group: leaf2
      hosts:
        gpu03:
          ansible_host: 198.51.100.13
        gpu04:
          ansible_host: 198.51.100.14
          ansible_port: 2222
          ansible_user: ubuntu
