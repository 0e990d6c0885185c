add_subdirectory(files)
if(RANKWEAVE_HAS_OTF2)
    add_subdirectory(conventions)
    add_subdirectory(reading)
    add_subdirectory(writing)
    rankweave_folder(otf2
        SOURCES conversion.c
        USES rankweave_otf2_reading rankweave_otf2_writing)
else()
    rankweave_folder(otf2
        SOURCES conversion_without_libotf2.c
        USES rankweave_otf2_files)
endif()
