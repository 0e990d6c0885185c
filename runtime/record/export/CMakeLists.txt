rankweave_folder(export OBJECT
    SOURCES destination.c ending.c export.c kept_spools.c open_array.c
    USES rankweave_session)
