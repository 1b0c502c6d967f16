# CPack runs this on the files of each package, to put them as its distributions expect.
set(share ${CPACK_TEMPORARY_INSTALL_DIRECTORY}/usr/share)

if(NOT CPACK_GENERATOR STREQUAL "TGZ")
  file(GLOB pages ${share}/man/man1/*.1)
  execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)
endif()
if(CPACK_GENERATOR STREQUAL "DEB") # Debian's zsh looks for site-functions in /usr/local only.
  file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
endif()
