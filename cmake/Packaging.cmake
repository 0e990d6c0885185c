# `cpack` makes a Debian package, and the target package_source a source archive.
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "The rankweave developers")
set(CPACK_PACKAGE_DESCRIPTION
    "Traces unmodified MPI programs, merges the per-rank traces of other tools,
and says which rank holds the others up. It has the command, the libraries
and their headers.")

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
if(RANKWEAVE_WITH_LIBDW AND LIBDW_INCLUDE_DIR)
    # These are loaded at first need, so dpkg-shlibdeps does not see them.
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libdw1 | libdw1t64, libstdc++6")
endif()

function(rankweave_quote_for_regex text variable)
    string(REGEX REPLACE "[][.*+?^$()|\\\\]" "\\\\\\0" quoted "${text}")
    set(${variable} "${quoted}" PARENT_SCOPE)
endfunction()

rankweave_quote_for_regex("${PROJECT_SOURCE_DIR}" source_pattern)
rankweave_quote_for_regex("${PROJECT_BINARY_DIR}" build_pattern)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME rankweave-${PROJECT_VERSION})
set(CPACK_SOURCE_IGNORE_FILES
    "^${build_pattern}/"
    "^${source_pattern}/(build[^/]*|\\.git|\\.[a-z]+_cache)(/|$)"
    "^${source_pattern}/.*(__pycache__|\\.spool)(/|$)"
    "^${source_pattern}/[^/]*\\.(trace\\.json|deb|tar\\.gz|whl)")

include(CPack)
