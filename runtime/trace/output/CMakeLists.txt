rankweave_folder(output
    SOURCES description_writer.c output.c output_file.c packer.c part_file.c permissions.c
    USES rankweave_model ZLIB::ZLIB rankweave_isal)
if(has_isal)
    target_sources(rankweave_output PRIVATE deflate_isal.c)
else()
    target_sources(rankweave_output PRIVATE deflate_zlib.c)
endif()
