rankweave_folder(clock OBJECT
    SOURCES clock.c
    USES rankweave_spool_format)
