/* Finds an image's file and its separate debug file, and makes sure that they are the ones. */
#ifndef RANKWEAVE_TRACE_SYMBOLS_ELF_FILE_H
#define RANKWEAVE_TRACE_SYMBOLS_ELF_FILE_H

#include "base/compiler.h"
#include "libdw/libdw.h"
#include "spool/reader/code.h"

struct elf_file {
    Elf *elf; /* NULL if it is not open */
    int fd;
};

/* Returns NULL, or what is wrong. */
MUST_CHECK const char *elf_file_open(struct elf_file *file, const struct image *image);
/* `own` is the image's file, which need not be open. */
MUST_CHECK bool elf_file_open_debug(struct elf_file *file, const struct image *image,
                                    const struct elf_file *own);
void elf_file_close(struct elf_file *file);

#endif
