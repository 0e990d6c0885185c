rankweave_folder(parallel
    SOURCES orders.c packing.c parallel.c remote_reader.c shared_spools.c shared_traces.c shelves.c
        tasks.c
    USES rankweave_input rankweave_launch ${CMAKE_DL_LIBS})

if(RANKWEAVE_WITH_MPI)
    add_library(rankweave-parallel MODULE mpi_team.c "${PROJECT_SOURCE_DIR}/mpi/job/rank_team.c")
    rankweave_shared_library(rankweave-parallel)
    target_compile_definitions(rankweave-parallel PRIVATE RANKWEAVE_LINKS_MPI)
    target_include_directories(rankweave-parallel PRIVATE "${PROJECT_SOURCE_DIR}")
    target_link_libraries(rankweave-parallel PRIVATE rankweave_base MPI::MPI_C)
endif()
