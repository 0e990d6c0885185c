rankweave_folder(otf2_writing
    SOURCES archive_writer.c comm_writing.c definition_writing.c message_writing.c
        rank_writing.c slice_writing.c
    USES rankweave_labels rankweave_otf2_conventions rankweave_otf2_files)
