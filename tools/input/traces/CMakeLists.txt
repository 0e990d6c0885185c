rankweave_folder(input_traces
    SOURCES alignment.c authorship.c captures.c collective_fit.c collectives.c series_pairing.c discovery.c file_name.c joining.c
        loading.c markers.c numbering.c placed_reader.c placing.c statements.c
        top_level_keys.c trace_file.c trace_set.c
    USES rankweave_analysis rankweave_assembly rankweave_clocks rankweave_formats
        rankweave_otf2_files rankweave_terminal)
