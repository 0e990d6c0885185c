rankweave_folder(native
    SOURCES decoder.c definitions_writer.c encoder.c format.c native_file.c native_reader.c
        native_trace.c native_writer.c
    USES rankweave_import rankweave_output rankweave_spool_reader rankweave_team)
