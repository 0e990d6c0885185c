# Everything installed refers to the rest by relative paths, so the prefix can be moved.
include(CMakePackageConfigHelpers)

set(exported_targets rankweave rankweave-cli)
set(pkg_config_files rankweave.pc)
if(RANKWEAVE_WITH_MPI)
    list(APPEND exported_targets rankweave-mpi)
    list(APPEND pkg_config_files rankweave-mpi.pc)
endif()
if(has_cuda)
    list(APPEND exported_targets rankweave-cuda)
    list(APPEND pkg_config_files rankweave-cuda.pc)
endif()
install(TARGETS ${exported_targets} EXPORT rankweave)
install(TARGETS rankweave-gather LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
install(FILES runtime/include/rankweave.h runtime/include/rankweave_cuda.h
    runtime/include/rankweave_pthread.h TYPE INCLUDE)
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/rankweave")
install(EXPORT rankweave NAMESPACE rankweave:: FILE rankweave-config.cmake
    DESTINATION "${package_folder}")
# A program written against one release works with every later one.
write_basic_package_version_file(rankweave-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/rankweave-config-version.cmake" DESTINATION "${package_folder}")

file(RELATIVE_PATH include_folder_from_library
    "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
foreach(file IN LISTS pkg_config_files)
    configure_file(cmake/${file}.in ${file} @ONLY)
    install(FILES "${PROJECT_BINARY_DIR}/${file}" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endforeach()
