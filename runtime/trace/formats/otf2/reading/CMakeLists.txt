rankweave_folder(otf2_reading
    SOURCES archive_opening.c archive_reader.c attribute_reading.c call_translation.c
        clock_samples.c clock_solving.c definition_reading.c event_file.c rank_catalog.c rank_description.c rank_finding.c record_reading.c
        sender_guessing.c slice_translation.c time_placing.c translated_reader.c
    USES rankweave_import rankweave_otf2_conventions rankweave_otf2_files rankweave_team)
