#include "tests/unit/inventory/shown.h"

static void hosts_come_once_in_the_order_of_the_file(void **state)
{
    static const struct example examples[] = {
        {"bc[123:127:2]db-[01:02]",
         "bc123db-01; bc123db-02; bc125db-01; bc125db-02; bc127db-01; bc127db-02"},
        {"z\n[x]\nb\nn-[a:b]:8\n; note\n[y] # more\nb ansible_user=u\n",
         "z; b u=u; n-a p=8; n-b p=8"},
        {"a ansible_host=fd00::1 note='x # y' Ansible_SSH_port=\"2222\"", "a>fd00::1 p=2222"},
        {"[x]\n[fd00::1]:2222\nfd00::2", "fd00::1 p=2222; fd00::2"},
        {"x:\n  hosts:\n    b:\n    n[1:2]: {ansible_user: u, more: [1]}\ny:\n  hosts:\n    b:\n",
         "b; n1 u=u; n2 u=u"},
        {"x:\n  vars:\n    file: |\n      [main]\n      ansible_x=1\n  hosts:\n    a:\n", "a"},
        {"---\n- a\n- n[1-2]\n---\nnodes: [b]\n", "a; n1; n2; b"},
        {"{\"_meta\": {\"profile\": \"p\", \"hostvars\": {\"b\": {\"ansible_port\": 2222}}},"
         " \"all\": {\"children\": [\"x\"]}, \"x\": {\"hosts\": [\"a\", \"b\"]}}",
         "b p=2222; a"},
    };

    (void)state;
    assert_read(examples, COUNT_OF(examples));
}

static void variables_are_inherited_as_in_ansible(void **state)
{
    static const struct example examples[] = {
        {"a\n[z:children]\nkid\n[z]\nb\nc\n[kid]\nc\nd ansible_user=own\n[all:vars]\n"
         "ansible_user=all\nansible_port = 2222\nodd=it's\n[z:vars]\nansible_user='z'\n[kid:vars]\n"
         "ansible_user=kid\nswitch_group=leaf",
         "a u=all p=2222; b u=z p=2222; c u=kid p=2222 g=leaf; d u=own p=2222 g=leaf"},
        {"[y]\na\n[x]\na\n[y:vars]\nansible_user=y\n[x:vars]\nansible_user=x", "a u=y"},
        {"[y]\na\n[x]\na\n[y:vars]\nansible_user=y\n[x:vars]\nansible_user=x\nansible_group_"
         "priority=2",
         "a u=x"},
        {"all:\n  vars: &v {ansible_user: u, ansible_port: 1}\n  children:\n    x:\n      hosts:\n"
         "        a:\n          <<: *v\n          ansible_port: 2\n        b: {ansible_host: ~}",
         "a u=u p=2; b u=u p=1"},
    };

    (void)state;
    assert_read(examples, COUNT_OF(examples));
}

static void mistakes_are_named_with_their_line(void **state)
{
    static const struct example examples[] = {
        {"[x]\nnode-[1:30] ansible_host=198.18.0.[31:60]", "hosts:2: no range expands in"},
        {"[x]\na\n[x:vars]\nansible_user={{ admin }}", "hosts:4: '{{ admin }}' is a template"},
        {"[x]\na ansible_host=b\n[y]\na ansible_host=c",
         "hosts:4: a has another ansible_host on line 2"},
        {"[x]\na ansible_host=-oX", "hosts:2: '-oX' is not a host"},
        {"[x]\na b", "hosts:2: 'b' follows the host"},
        {"[x]\nansible_user=u", "hosts:2: 'ansible_user=' sets a variable outside"},
        {"[x:children]\ny\n[y:children]\nx\n[x]\na", "is its own child"},
        {"[x]\nn[1:999999999]", "hosts:2: 'n[1:999999999]' makes more than 100000 names"},
        {"[gpus]\n", "hosts lists no nodes"},
        {"all:\n  hosts:\n    a:\n      ansible_port: ssh", "hosts:4: 'ssh' is not a port"},
        {"all:\n  hosts:\n    a:\n      ansible_host: [b]",
         "hosts:4: ansible_host is not plain text"},
        {"all:\n  host:\n    a:", "hosts:2: 'host' is in a group, which may have"},
        {"all:\n  hosts:\n    a:\n   b:\n", "hosts:4: not valid YAML"},
        {"all:\n  hosts:\n    \"a\\0b\":\n", "hosts:3: a name holds a NUL"},
        {"all: &a\n  children:\n    x: *a", "nested more than 128 deep"},
        {"- host: a\n  ip: 198.18.0.1\n", "hosts:1: 'a' is in a group, which may have"},
        {"nodes:\n- host: a\n", "hosts:2: 'a' is not a variable"},
        {"plugin: oracle.oci.oci\n", "pipe in the output of ansible-inventory --list"},
    };

    (void)state;
    assert_refused(examples, COUNT_OF(examples));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(hosts_come_once_in_the_order_of_the_file),
        IN_SCRATCH(variables_are_inherited_as_in_ansible),
        IN_SCRATCH(mistakes_are_named_with_their_line),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
