# The parser of yajl, from the source in SOURCE, as an archive. Its own CMakeLists.txt also builds
# programs and a shared library, and in ways that CMake 4 refuses.
cmake_minimum_required(VERSION 3.19)
project(yajl C)

file(GLOB headers ${SOURCE}/src/api/*.h)
file(COPY ${headers} DESTINATION include/yajl)
set(sources yajl yajl_alloc yajl_buf yajl_encode yajl_lex yajl_parser)
list(TRANSFORM sources REPLACE ".+" "${SOURCE}/src/\\0.c")
add_library(yajl STATIC ${sources})
target_include_directories(yajl PRIVATE ${PROJECT_BINARY_DIR}/include)

file(WRITE ${PROJECT_BINARY_DIR}/yajl.pc
     "Name: yajl\nDescription: A JSON parser\nVersion: ${VERSION}\n"
     "Cflags: -I${CMAKE_INSTALL_PREFIX}/include\nLibs: -L${CMAKE_INSTALL_PREFIX}/lib -lyajl\n")
install(TARGETS yajl DESTINATION lib)
install(FILES ${headers} DESTINATION include/yajl)
install(FILES ${PROJECT_BINARY_DIR}/yajl.pc DESTINATION lib/pkgconfig)
