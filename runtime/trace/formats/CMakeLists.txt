add_subdirectory(json)
add_subdirectory(perfetto)
add_subdirectory(native)
add_subdirectory(otf2)
rankweave_folder(formats
    SOURCES formats.c
    USES rankweave_json rankweave_native rankweave_perfetto)
