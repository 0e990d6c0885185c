rankweave_folder(cpython
    SOURCES code.c files.c frames.c interpreter.c layout.c
    USES rankweave_base)
