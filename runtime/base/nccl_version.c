/* Python loads NCCL privately, so dlsym() would need a handle. But a dlopen() during the exit may
 * run a library's constructors a second time. So we read the tables of symbols ourselves. */
#include "base/nccl_version.h"

#include <link.h>
#include <stdint.h>
#include <string.h>

#define FUNCTION_NAME "ncclGetVersion"

typedef int version_getter(int *version);

static const void *dynamic_table(const struct dl_phdr_info *library, int64_t tag)
{
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        if (library->dlpi_phdr[i].p_type != PT_DYNAMIC)
            continue;
        for (const ElfW(Dyn) *entry = (void *)(library->dlpi_addr + library->dlpi_phdr[i].p_vaddr);
             entry->d_tag != DT_NULL; entry++) {
            uintptr_t address = entry->d_un.d_ptr;

            /* The loader makes most addresses absolute, but not all. */
            if (entry->d_tag == tag)
                return (void *)(address + (address < library->dlpi_addr ? library->dlpi_addr : 0));
        }
    }
    return NULL;
}

static int find_function(struct dl_phdr_info *library, size_t size, void *found)
{
    const struct {
        uint32_t bucket_count, first_symbol, filter_words, filter_shift;
        ElfW(Addr) filter[];
    } *table = dynamic_table(library, DT_GNU_HASH);
    const ElfW(Sym) *symbols = dynamic_table(library, DT_SYMTAB);
    const char *names = dynamic_table(library, DT_STRTAB);
    uint32_t hash = 5381;

    (void)size;
    if (!table || !table->bucket_count || !symbols || !names)
        return 0;
    for (const char *at = FUNCTION_NAME; *at; at++)
        hash = 33 * hash + (unsigned char)*at;
    const uint32_t *buckets = (const void *)(table->filter + table->filter_words);
    const uint32_t *chain = buckets + table->bucket_count;

    for (uint32_t i = buckets[hash % table->bucket_count]; i && i >= table->first_symbol; i++) {
        if (symbols[i].st_shndx != SHN_UNDEF &&
            strcmp(names + symbols[i].st_name, FUNCTION_NAME) == 0) {
            *(version_getter **)found =
                (version_getter *)(library->dlpi_addr + symbols[i].st_value);
            return 1;
        }
        if (chain[i - table->first_symbol] & 1)
            break;
    }
    return 0;
}

int nccl_loaded_version(void)
{
    version_getter *get_version = NULL;
    int code = 0;

    if (!dl_iterate_phdr(find_function, (void *)&get_version) || get_version(&code) != 0)
        return 0;
    /* Up to 2.8, the minor version had one digit. */
    return code < 10000 ? NCCL_RELEASE(code / 1000, code / 100 % 10, code % 100) : code;
}
