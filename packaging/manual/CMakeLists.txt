# The manual pages and the shell completions. fill-in writes into them what the tables of commands
# and options say.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(fill-in ${sources})
target_compile_options(fill-in PRIVATE ${RAILCHECK_STRICT_WARNINGS})
target_link_libraries(fill-in PRIVATE railcheck_cli)
set_target_properties(fill-in PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(STATUS "No manual pages or completions: making them needs CMAKE_CROSSCOMPILING_EMULATOR")
  return()
endif()

add_custom_target(manual ALL)

# manual_file(TEMPLATE FOLDER NAME): installs it as FOLDER/NAME, with its markers filled in.
function(manual_file template folder name)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/${template})
  set(made ${CMAKE_CURRENT_BINARY_DIR}/${template})
  add_custom_command(OUTPUT ${made} COMMAND fill-in ${source} ${made} DEPENDS fill-in ${source}
                     VERBATIM)
  target_sources(manual PRIVATE ${made})
  # Optional, so that a build of the programs alone can be installed.
  install(FILES ${made} DESTINATION ${folder} RENAME ${name} OPTIONAL)
endfunction()

foreach(page railcheck.1 railcheck-agent.1 railcheck-drain.1)
  manual_file(${page} ${CMAKE_INSTALL_MANDIR}/man1 ${page})
endforeach()
manual_file(railcheck.bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions railcheck)
manual_file(railcheck.zsh ${CMAKE_INSTALL_DATADIR}/zsh/site-functions _railcheck)
