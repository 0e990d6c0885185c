#include "mpi/entry/loaded_file.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const Elf64_Phdr *find_segment(const loaded_file *file, Elf64_Word type)
{
    for (size_t i = 0; i < file->dlpi_phnum; i++)
        if (file->dlpi_phdr[i].p_type == type)
            return &file->dlpi_phdr[i];
    return NULL;
}

/* 0 if it is absent. */
static uintptr_t dynamic_value(const loaded_file *file, Elf64_Sxword tag)
{
    const Elf64_Phdr *segment = find_segment(file, PT_DYNAMIC);

    for (const Elf64_Dyn *item = segment ? (const Elf64_Dyn *)(file->dlpi_addr + segment->p_vaddr)
                                         : NULL;
         item && item->d_tag != DT_NULL; item++)
        if (item->d_tag == tag)
            return item->d_un.d_val;
    return 0;
}

/* The loader adds the base to these, unless the file has them in read-only memory. */
static const void *dynamic_address(const loaded_file *file, Elf64_Sxword tag)
{
    uintptr_t address = dynamic_value(file, tag);

    return (const void *)(address && address < file->dlpi_addr ? address + file->dlpi_addr
                                                               : address);
}

bool loaded_file_visit(const loaded_file *file, bool only_weak, binding_visitor *visit,
                       void *context)
{
    const Elf64_Sym *symbols = dynamic_address(file, DT_SYMTAB);
    const char *names = dynamic_address(file, DT_STRTAB);

    /* Whoever tests a weak reference takes its address, and a call does not. */
    for (int is_call = 0; symbols && names && is_call <= !only_weak; is_call++) {
        const Elf64_Rela *table = dynamic_address(file, is_call ? DT_JMPREL : DT_RELA);
        size_t count = dynamic_value(file, is_call ? DT_PLTRELSZ : DT_RELASZ) / sizeof *table;

        /* Most have no symbol, and those come first. */
        for (size_t i = is_call ? 0 : dynamic_value(file, DT_RELACOUNT); table && i < count; i++) {
            const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(table[i].r_info)];
            struct binding binding = {(void **)(file->dlpi_addr + table[i].r_offset),
                                      names + symbol->st_name, is_call};
            bool is_weak =
                ELF64_ST_BIND(symbol->st_info) == STB_WEAK && symbol->st_shndx == SHN_UNDEF;

            if ((is_weak || !only_weak) && visit(file, &binding, context))
                return true;
        }
    }
    return false;
}

static const Elf64_Phdr *segment_at(const loaded_file *file, const void *address)
{
    for (size_t i = 0; i < file->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &file->dlpi_phdr[i];

        if (segment->p_type == PT_LOAD &&
            (uintptr_t)address - file->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

bool loaded_file_holds(const loaded_file *file, const void *address)
{
    return segment_at(file, address);
}

void loaded_file_rebind(const loaded_file *file, const struct binding *binding, void *target)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    const Elf64_Phdr *home = segment_at(file, binding->slot),
                     *sealed = find_segment(file, PT_GNU_RELRO);
    uintptr_t page_size = (uintptr_t)getpagesize(), page = (uintptr_t)binding->slot & -page_size;
    /* The loader seals the pages from that of the segment's start up to that of its end. */
    bool is_sealed = sealed && page >= ((file->dlpi_addr + sealed->p_vaddr) & -page_size) &&
                     page < ((file->dlpi_addr + sealed->p_vaddr + sealed->p_memsz) & -page_size);

    if (!home || !(home->p_flags & PF_W))
        return;
    pthread_mutex_lock(&mutex);
    if (!is_sealed || mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) == 0)
        __atomic_store_n(binding->slot, target, __ATOMIC_RELAXED);
    if (is_sealed)
        mprotect((void *)page, page_size, PROT_READ);
    pthread_mutex_unlock(&mutex);
}

struct symbol_range {
    uint32_t first, end;
};

/* The symbols among which the name must be, by one of the two kinds of hash table. */
static struct symbol_range candidates_for(const loaded_file *file, const char *name)
{
    const uint32_t *table = dynamic_address(file, DT_GNU_HASH),
                   *old = dynamic_address(file, DT_HASH);
    uint32_t hash = 5381;

    if (!table || !table[0])
        return (struct symbol_range){0, old ? old[1] : 0};
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    /* Four words: the number of buckets, the first symbol, the filter's length, and its shift. */
    const uint32_t *buckets = table + 4 + 2 * (size_t)table[2], *chains = buckets + table[0];
    uint32_t first = buckets[hash % table[0]], last = first;

    if (!first)
        return (struct symbol_range){0};
    while (!(chains[last - table[1]] & 1))
        last++;
    return (struct symbol_range){first, last + 1};
}

bool loaded_file_defines(const loaded_file *file, const char *name)
{
    const Elf64_Sym *symbols = dynamic_address(file, DT_SYMTAB);
    const char *names = dynamic_address(file, DT_STRTAB);
    struct symbol_range range = candidates_for(file, name);

    for (uint32_t i = range.first; symbols && names && i < range.end; i++)
        if (symbols[i].st_shndx != SHN_UNDEF && strcmp(names + symbols[i].st_name, name) == 0)
            return true;
    return false;
}
