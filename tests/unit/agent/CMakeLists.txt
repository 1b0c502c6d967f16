# These tests drive the real program.
target_compile_definitions(agent_test_program PRIVATE AGENT="$<TARGET_FILE:railcheck-agent>")
add_dependencies(agent_test_program railcheck-agent)
