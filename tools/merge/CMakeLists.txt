rankweave_folder(merge
    SOURCES archive_export.c merge.c merge_summary.c
    USES rankweave_input)
