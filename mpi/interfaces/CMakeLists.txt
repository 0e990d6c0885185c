set(rows "")
foreach(interface IN LISTS mpi_interfaces)
    string(TOUPPER ${interface} kind)
    string(APPEND rows "{INTERFACE_${kind}, \"${interface}\", \"${mpi_release_${interface}}\", "
        "\"${mpi_library_${interface}}\"},\n")
endforeach()
file(GENERATE OUTPUT "${CMAKE_CURRENT_BINARY_DIR}/built_interfaces.inc" CONTENT "${rows}")

rankweave_folder(mpi_interfaces
    SOURCES interfaces.c launcher_mpi.c
    USES rankweave_base ${CMAKE_DL_LIBS})
target_include_directories(rankweave_mpi_interfaces
    PUBLIC "${PROJECT_SOURCE_DIR}" PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_definitions(rankweave_mpi_interfaces PRIVATE
    LIBRARY_ARCHITECTURE="${CMAKE_LIBRARY_ARCHITECTURE}")
