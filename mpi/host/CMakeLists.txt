rankweave_folder(mpi_host OBJECT
    SOURCES meeting.c process_exit.c
    USES rankweave_mpi_entry rankweave_host)
file(RELATIVE_PATH program_folder "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_BINDIR}")
target_compile_definitions(rankweave_mpi_host PRIVATE PROGRAM_FROM_LIBRARY="${program_folder}/rankweave")
