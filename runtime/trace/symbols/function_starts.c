#include "trace/symbols/function_starts.h"

#include "base/binary_search.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

/* .eh_frame_hdr, as all linkers write it. Entries follow, in order of their starts. */
struct index_head {
    uint8_t version, tables_encoding, count_encoding, entry_encoding;
    int32_t tables;
    uint32_t count;
};

/* Both count from the head. */
struct index_entry {
    int32_t start, rules;
};

static const Elf64_Phdr *find_index(Elf *elf)
{
    const Elf64_Phdr *segments = libdw.elf64_getphdr(elf);
    size_t count = 0;

    if (segments)
        libdw.elf_getphdrnum(elf, &count);
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_GNU_EH_FRAME)
            return &segments[i];
    return NULL;
}

struct index_entries {
    const char *bytes; /* may be unaligned */
    uint64_t base;     /* what the starts count from */
};

static uint64_t start_of(const struct index_entries *entries, size_t index)
{
    struct index_entry entry;

    memcpy(&entry, entries->bytes + index * sizeof entry, sizeof entry);
    return entries->base + (uint64_t)entry.start;
}

static bool starts_by(const void *entries, size_t index, int64_t offset)
{
    return start_of(entries, index) <= (uint64_t)offset;
}

static uint64_t last_start_by(Elf *elf, uint64_t offset)
{
    const Elf64_Phdr *index = find_index(elf);
    size_t size = 0;
    const char *bytes = index ? libdw.elf_rawfile(elf, &size) : NULL;
    struct index_head head;

    if (!bytes || size < sizeof head || index->p_offset > size - sizeof head)
        return 0;
    memcpy(&head, bytes + index->p_offset, sizeof head);
    size_t entries = index->p_offset + sizeof head;
    if (head.version != 1 || head.tables_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4) ||
        head.count_encoding != DW_EH_PE_udata4 ||
        head.entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        head.count > (size - entries) / sizeof(struct index_entry))
        return 0;
    struct index_entries table = {bytes + entries, index->p_vaddr};
    size_t started = lower_bound(&table, 0, head.count, (int64_t)offset, starts_by);
    return started ? start_of(&table, started - 1) : 0;
}

/* The index has no ends, and code without rules belongs to none of its functions. */
static bool has_rules(Elf *elf, uint64_t offset)
{
    Dwarf_CFI *rules = libdw.dwarf_getcfi_elf(elf);
    Dwarf_Frame *frame;
    bool has_any = rules && libdw.dwarf_cfi_addrframe(rules, offset, &frame) == 0;

    if (has_any)
        free(frame);
    if (rules)
        libdw.dwarf_cfi_end(rules);
    return has_any;
}

uint64_t function_start(Elf *elf, uint64_t offset)
{
    uint64_t start = elf ? last_start_by(elf, offset) : 0;

    return start && has_rules(elf, offset) ? start : 0;
}
