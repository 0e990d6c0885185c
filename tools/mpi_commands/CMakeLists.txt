rankweave_folder(mpi_commands
    SOURCES loading.c
    USES rankweave_mpi_interfaces rankweave_launch)

# Their MPI symbols stay undefined until the command has loaded a library for them.
foreach(interface IN LISTS mpi_interfaces)
    set(module rankweave-commands-${interface})
    rankweave_mpi_module(rankweave-commands ${interface})
    target_sources(${module} PRIVATE collect.c module.c "${PROJECT_SOURCE_DIR}/mpi/job/rank_team.c")
    target_compile_definitions(${module} PRIVATE RANKWEAVE_LINKS_MPI)
    target_link_libraries(${module} PRIVATE rankweave_output rankweave_spool_reader)
    target_link_options(${module} PRIVATE LINKER:-z,undefs)
endforeach()
