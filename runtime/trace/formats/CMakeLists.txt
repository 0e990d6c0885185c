add_subdirectory(json)
add_subdirectory(perfetto)
add_subdirectory(native)
rankweave_folder(formats
    SOURCES formats.c
    USES rankweave_json rankweave_native rankweave_perfetto)
