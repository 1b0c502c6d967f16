target_sources(vnic_test_root_helper PRIVATE os/stand_in.c)
