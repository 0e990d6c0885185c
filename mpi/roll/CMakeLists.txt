rankweave_folder(mpi_roll OBJECT
    SOURCES pmi_roll.c pmix_roll.c roll.c
    USES rankweave_mpi_entry)
