target_sources(activity_test_watch PRIVATE discover/tree.c os/stand_in.c)
target_sources(activity_test_queue_pairs PRIVATE discover/tree.c)
target_link_options(activity_test_queue_pairs PRIVATE -Wl,--wrap=netlink_dump_rdma)
