target_sources(setup_test_keeper PRIVATE checks/stand_in.c)
