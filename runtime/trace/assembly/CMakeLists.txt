rankweave_folder(assembly
    SOURCES assembly.c combined_reader.c unordered_events.c workers.c
    USES rankweave_json rankweave_nccl rankweave_samples)
