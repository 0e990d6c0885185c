#include "trace/symbols/symbol_table.h"

#include <string.h>

/* Of several names for one function, this picks "write" before "__write" and "__GI___write". */
static uint64_t merit_of(const char *name)
{
    return 0xffff - (MIN(strspn(name, "_"), 0xff) << 8) - strnlen(name, 0xff);
}

bool symbol_table_read(struct symbol_table *table, Elf *elf, GElf_Word type)
{
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    GElf_Sym symbol;

    while (elf && (section = libdw.elf_nextscn(elf, section)))
        if (libdw.gelf_getshdr(section, &header) && header.sh_type == type)
            break;
    Elf_Data *data = section ? libdw.elf_getdata(section, NULL) : NULL;
    if (!data)
        return false;
    *table = (struct symbol_table){.elf = elf, .name_section = header.sh_link};
    for (int i = 0; libdw.gelf_getsym(data, i, &symbol); i++) {
        const char *name = GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size &&
                                   symbol.st_shndx != SHN_UNDEF
                               ? libdw.elf_strptr(elf, table->name_section, symbol.st_name)
                               : NULL;

        if (name && !ARRAY_PUSH(table->functions,
                                (struct range){symbol.st_value, symbol.st_value + symbol.st_size,
                                               merit_of(name) << 32 | symbol.st_name}))
            break;
    }
    ranges_sort(&table->functions);
    return true;
}

const char *symbol_table_find(const struct symbol_table *table, uint64_t offset)
{
    const struct range *function = ranges_find(&table->functions, offset);

    return function ? libdw.elf_strptr(table->elf, table->name_section, (uint32_t)function->value)
                    : NULL;
}
