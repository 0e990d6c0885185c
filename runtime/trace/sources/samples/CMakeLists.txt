rankweave_folder(samples
    SOURCES catalog.c samples_reader.c
    USES rankweave_symbols)
