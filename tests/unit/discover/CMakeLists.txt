target_sources(discover_test_inspect PRIVATE os/stand_in.c)
target_sources(discover_test_trust PRIVATE os/stand_in.c)
