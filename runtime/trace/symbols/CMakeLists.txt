rankweave_folder(symbols
    SOURCES names.c shortage.c spool_names.c symbols.c
    USES rankweave_spool_reader)
if(has_libdw)
    target_sources(rankweave_symbols PRIVATE
        debug_info.c elf_file.c function_starts.c image_file.c symbol_table.c)
    target_link_libraries(rankweave_symbols PUBLIC rankweave_libdw ZLIB::ZLIB)
else()
    target_sources(rankweave_symbols PRIVATE image_file_without_libdw.c)
endif()
