option(RANKWEAVE_WITH_LIBDW "Name functions and source lines with libdw where it is found" ON)
find_path(LIBDW_INCLUDE_DIR elfutils/libdw.h)

target_sources(rankweave_trace PRIVATE spool_names.c symbols.c)
if(RANKWEAVE_WITH_LIBDW AND LIBDW_INCLUDE_DIR)
    # It is loaded at first need, so only its headers count here.
    target_sources(rankweave_trace PRIVATE
        debug_info.c elf_file.c function_starts.c image_file.c libdw.c names.c symbol_table.c)
    target_include_directories(rankweave_trace SYSTEM PRIVATE "${LIBDW_INCLUDE_DIR}")
    target_link_libraries(rankweave_trace PUBLIC ${CMAKE_DL_LIBS})
else()
    target_sources(rankweave_trace PRIVATE image_file_without_libdw.c)
endif()
