rankweave_folder(spool_format
    SOURCES spool_format.c
    USES rankweave_base)
