rankweave_folder(model
    SOURCES losses.c model.c nccl_functions.c
    USES rankweave_spool_format)
