rankweave_folder(mpi_library OBJECT
    SOURCES library.c
    USES rankweave_base)
target_compile_definitions(rankweave_mpi_library PRIVATE
    MPI_LIBRARY_SONAME="${mpi_soname}" MPI_LIBRARY_PATH="${mpi_folder}/${mpi_soname}")
