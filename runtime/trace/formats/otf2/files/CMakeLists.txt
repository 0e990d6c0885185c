rankweave_folder(otf2_files
    SOURCES archive_files.c archive_output.c
    USES rankweave_output)
