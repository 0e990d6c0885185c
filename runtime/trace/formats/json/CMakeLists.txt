rankweave_folder(json
    SOURCES event_parser.c json_import.c json_reader.c json_stream.c json_writer.c parse_ahead.c
        recovery.c scanner.c source.c source_keys.c strings.c window.c
    USES rankweave_import rankweave_output)
if(has_isal)
    target_sources(rankweave_json PRIVATE inflate_isal.c)
else()
    target_sources(rankweave_json PRIVATE inflate_zlib.c)
endif()
