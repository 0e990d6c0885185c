rankweave_folder(spool_reader
    SOURCES awaited.c calls.c checkpoint.c checkpointer.c code.c cursor.c definitions.c file.c
        file_calls.c file_paths.c nccl_definitions.c notes.c numbering.c off_cpu.c own_events.c
        own_records.c partners.c posted.c ranges.c request_digest.c requests.c scout.c search.c
        securing.c seeking.c spool_reader.c summing.c
    USES rankweave_model)
