# What a release has beyond a plain installation, and how CPack wraps it.
cmake_minimum_required(VERSION 3.19)

install(DIRECTORY ${RAILCHECK_RELEASE_FILES}/ DESTINATION . USE_SOURCE_PERMISSIONS)
set_target_properties(railcheck PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/railcheck")

set(CPACK_GENERATOR DEB RPM TGZ)
set(CPACK_PACKAGE_FILE_NAME railcheck-${PROJECT_VERSION}-linux-${MACHINE})
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/conventions.cmake)
set(CPACK_PACKAGE_VENDOR "the railcheck authors")
set(CPACK_PACKAGE_CONTACT "the railcheck authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Test of the RDMA rails of GPU clusters")
set(CPACK_PACKAGE_DESCRIPTION
    "railcheck logs in to the nodes of a cluster, loads their InfiniBand or RoCE
rails in pairs, and says which HCA of which node is bad. Nothing has to be
installed on the nodes, which may be x86_64 or aarch64.")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= ${GLIBC})")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "openssh-client, python3")

set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_DESCRIPTION "${CPACK_PACKAGE_DESCRIPTION}")
set(CPACK_RPM_PACKAGE_LICENSE "MIT AND ISC AND BSD-3-Clause AND Apache-2.0 AND Zlib AND blessing")
set(CPACK_RPM_PACKAGE_GROUP "Applications/System")
set(CPACK_RPM_PACKAGE_REQUIRES "glibc >= ${GLIBC}")
set(CPACK_RPM_COMPRESSION_TYPE gzip)
# Left to itself, rpm would offer the private libraries to other packages, and require the loader
# of the aarch64 agent.
set(CPACK_RPM_PACKAGE_AUTOREQPROV no)
set(CPACK_RPM_SPEC_MORE_DEFINE "%define _build_id_links none
Recommends: openssh-clients, python3")
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION
    /usr/libexec /usr/share/man /usr/share/man/man1 /usr/share/zsh /usr/share/zsh/site-functions
    /usr/share/bash-completion /usr/share/bash-completion/completions)

include(CPack)
