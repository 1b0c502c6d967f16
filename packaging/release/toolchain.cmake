# clang, aimed at the glibc sysroot of MACHINE (x86_64 or aarch64) in the conda prefix TOOLS.
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES MACHINE TOOLS)
if(NOT MACHINE STREQUAL CMAKE_HOST_SYSTEM_PROCESSOR)
  set(CMAKE_SYSTEM_NAME Linux)
  set(CMAKE_SYSTEM_PROCESSOR ${MACHINE})
endif()

set(CMAKE_C_COMPILER clang)
set(CMAKE_C_COMPILER_TARGET ${MACHINE}-conda-linux-gnu)
set(CMAKE_C_COMPILER_EXTERNAL_TOOLCHAIN ${TOOLS})
set(CMAKE_SYSROOT ${TOOLS}/${MACHINE}-conda-linux-gnu/sysroot)

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
get_filename_component(checkout ${CMAKE_CURRENT_LIST_DIR}/../.. ABSOLUTE)
set(CMAKE_C_FLAGS_INIT "-fstack-protector-strong -ffile-prefix-map=${checkout}/=")
set(CMAKE_C_FLAGS_RELEASE "-O2 -D_FORTIFY_SOURCE=2" CACHE STRING "Keeps the assertions")
# DT_RPATH, unlike DT_RUNPATH, comes before the LD_LIBRARY_PATH that environment modules set.
set(CMAKE_EXE_LINKER_FLAGS_INIT
    "-fuse-ld=lld -pie -static-libgcc -s -Wl,-z,relro,-z,now,--as-needed,--disable-new-dtags")
