rankweave_folder(output
    SOURCES description_writer.c marked_deflate.c output.c output_file.c packer.c part_file.c
            permissions.c prefix_code.c repeats.c
    USES rankweave_model rankweave_team ZLIB::ZLIB rankweave_isal)
if(has_isal)
    target_sources(rankweave_output PRIVATE deflate_isal.c)
else()
    target_sources(rankweave_output PRIVATE deflate_zlib.c)
endif()
