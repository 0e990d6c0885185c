rankweave_folder(merge
    SOURCES merge.c merge_summary.c
    USES rankweave_input)
