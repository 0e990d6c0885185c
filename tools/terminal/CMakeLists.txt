rankweave_folder(terminal
    SOURCES printing.c progress.c
    USES rankweave_base)
