rankweave_folder(libdw
    SOURCES libdw.c
    USES rankweave_base)
target_include_directories(rankweave_libdw SYSTEM PUBLIC "${LIBDW_INCLUDE_DIR}")
