rankweave_folder(otf2_conventions
    SOURCES collective_operations.c own_extras.c worker.c
    USES rankweave_libotf2 rankweave_model)
