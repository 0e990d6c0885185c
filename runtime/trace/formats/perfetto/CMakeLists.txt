rankweave_folder(perfetto
    SOURCES annotation_reader.c annotation_writer.c counter_reader.c encoder.c event_reader.c
        frame.c late_tracks.c packet_reader.c packet_source.c perfetto_reader.c perfetto_writer.c
        protobuf.c sequences.c track_reader.c track_writer.c typed_arguments.c
    USES rankweave_json)
