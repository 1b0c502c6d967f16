# The build tree mirrors the installed one, so that its programs find the shapes too.
file(GLOB shapes CONFIGURE_DEPENDS shapes/*.conf)
foreach(shape IN LISTS shapes)
  get_filename_component(name ${shape} NAME)
  configure_file(${shape} ${PROJECT_BINARY_DIR}/share/railcheck/shapes/${name} COPYONLY)
endforeach()
install(DIRECTORY shapes DESTINATION share/railcheck)
install(DIRECTORY ./ DESTINATION share/railcheck/examples
        PATTERN shapes EXCLUDE PATTERN CMakeLists.txt EXCLUDE)
