# Compiler settings, and the one way to declare a layer.

add_compile_definitions(_GNU_SOURCE RAILCHECK_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffunction-sections
                    -fdata-sections)
add_link_options(-Wl,--gc-sections)
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/orchestrator)

if(RAILCHECK_WERROR)
  add_compile_options(-Werror)
endif()
if(RAILCHECK_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

set(RAILCHECK_STRICT_WARNINGS
    -Wpedantic -Wconversion -Wsign-conversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes
    -Wold-style-definition -Wformat=2 -Wcast-qual -Wwrite-strings -Wvla -Wundef)

# railcheck_library(NAME USES...): the C files of this folder, less main.c, as the library
# railcheck_NAME, which links only USES.
function(railcheck_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(railcheck_${name} STATIC ${sources})
  target_compile_options(railcheck_${name} PRIVATE ${RAILCHECK_STRICT_WARNINGS})
  target_link_libraries(railcheck_${name} PUBLIC ${ARGN})
  set_property(GLOBAL APPEND PROPERTY RAILCHECK_LIBRARIES railcheck_${name})
endfunction()

# railcheck_program(NAME LIBRARY): this folder's main.c as an installed program.
function(railcheck_program name library)
  add_executable(${name} main.c)
  target_compile_options(${name} PRIVATE ${RAILCHECK_STRICT_WARNINGS})
  target_link_libraries(${name} PRIVATE ${library})
  install(TARGETS ${name})
endfunction()
