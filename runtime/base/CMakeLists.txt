rankweave_folder(base
    SOURCES array.c call_filter.c cpu_list.c details.c files.c launcher.c loaded_libraries.c local_ranks.c map.c
        nccl_version.c notice.c ordered_sets.c output_path.c own_stack.c own_thread.c proc_status.c
        secrets.c settings.c spelling.c string_table.c wording.c
    USES Threads::Threads ${CMAKE_DL_LIBS})
