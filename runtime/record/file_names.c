#include "record/file_names.h"

#include "base/hash.h"
#include "record/spool_access.h"
#include "spool/format/file_format.h"

#include <string.h>

enum {
    RECENT_COUNT = 4096,
    NUMBER_BITS = 24
};

#define NUMBER_MASK ((UINT64_C(1) << NUMBER_BITS) - 1)

/* Each has a number below the top bits of its path's hash, so that one store sets both. */
static uint64_t recent[RECENT_COUNT];
static uint32_t file_count;

static void define(struct file_block block, const char *path)
{
    session_define(BLOCK_FILE, &block, path, strnlen(path, PATH_MAX));
}

uint32_t file_names_number(const char *path)
{
    uint64_t hash = hash_add_text(hash_add(0, session_generation_now()), path);
    uint64_t *place = &recent[hash % RECENT_COUNT];
    uint64_t known = __atomic_load_n(place, __ATOMIC_RELAXED);

    if (known && !((known ^ hash) & ~NUMBER_MASK))
        return (uint32_t)(known & NUMBER_MASK);
    uint32_t file = __atomic_add_fetch(&file_count, 1, __ATOMIC_RELAXED);

    define((struct file_block){.file = file}, path);
    if (file <= NUMBER_MASK)
        __atomic_store_n(place, (hash & ~NUMBER_MASK) | file, __ATOMIC_RELAXED);
    return file;
}

void file_names_define_for_comm(uint32_t comm, const char *path)
{
    define((struct file_block){.comm = comm}, path);
}
