foreach(part os discover tools gpu ip rdma activity vnic)
  add_subdirectory(${part})
endforeach()

railcheck_library(agent railcheck_tools railcheck_ip railcheck_rdma railcheck_activity railcheck_vnic)
railcheck_program(railcheck-agent railcheck_agent)
