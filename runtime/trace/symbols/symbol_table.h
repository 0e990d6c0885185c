/* The functions that an ELF file names. */
#ifndef RANKWEAVE_TRACE_SYMBOLS_SYMBOL_TABLE_H
#define RANKWEAVE_TRACE_SYMBOLS_SYMBOL_TABLE_H

#include "base/compiler.h"
#include "libdw/libdw.h"
#include "trace/symbols/ranges.h"

struct symbol_table {
    Elf *elf;
    size_t name_section;
    range_list functions;
};

/* `type` is SHT_SYMTAB or SHT_DYNSYM. False if there is no such table, or `elf` is NULL. */
MUST_CHECK bool symbol_table_read(struct symbol_table *table, Elf *elf, GElf_Word type);
/* NULL if no function holds the offset. */
const char *symbol_table_find(const struct symbol_table *table, uint64_t offset);

#endif
