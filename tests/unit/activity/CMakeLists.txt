target_sources(activity_test_watch PRIVATE discover/tree.c checks/stand_in.c)
