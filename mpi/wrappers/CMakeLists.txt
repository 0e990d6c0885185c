rankweave_folder(mpi_wrappers OBJECT
    SOURCES wrappers.c
    USES rankweave_mpi_job)
target_compile_options(rankweave_mpi_wrappers PRIVATE -fexceptions)
