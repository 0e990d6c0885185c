rankweave_folder(assembly
    SOURCES combined_reader.c whole.c workers.c
    USES rankweave_json rankweave_nccl rankweave_samples)
