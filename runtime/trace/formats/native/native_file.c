#include "trace/formats/native/native_file.h"

#include "base/files.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

static bool read_block(const struct native_file *file, uint64_t offset, struct native_block *block)
{
    return offset <= file->size &&
           file_read(file->fd, block, sizeof *block, offset) == sizeof *block &&
           native_block_is_valid(block);
}

static bool read_payload(const struct native_file *file, uint64_t offset,
                         const struct native_block *block, void *payload)
{
    return file_read(file->fd, payload, block->size, offset + sizeof *block) == block->size &&
           native_payload_is_intact(block, payload);
}

static bool is_of_a_rank(const struct native_file *file, const struct native_index_entry *entry)
{
    return entry->block.type < NATIVE_INDEX && entry->offset < file->size &&
           entry->block.size + sizeof entry->block <= file->size - entry->offset;
}

static enum block_result read_index(struct native_file *file)
{
    struct {
        uint64_t previous;
        struct native_index_entry entries[NATIVE_INDEX_ENTRIES];
    } *index = malloc(sizeof *index);
    struct native_block block;
    uint64_t offset = file->size - sizeof block - sizeof offset, next = 0;
    enum block_result result = index ? BLOCK_INTACT : BLOCK_NO_MEMORY;

    if (!read_block(file, offset, &block) || block.type != NATIVE_END ||
        block.size != sizeof next || !read_payload(file, offset, &block, &next))
        result = BLOCK_DAMAGED;
    while (result == BLOCK_INTACT && next) {
        if (next >= offset || !read_block(file, next, &block) || block.type != NATIVE_INDEX ||
            block.size < sizeof next || block.size > sizeof *index ||
            !read_payload(file, next, &block, index)) {
            result = BLOCK_DAMAGED;
            break;
        }
        for (size_t i = 0; i < (block.size - sizeof next) / sizeof *index->entries; i++) {
            const struct native_index_entry *entry = &index->entries[i];
            if (!native_block_is_valid(&entry->block) || !is_of_a_rank(file, entry))
                result = BLOCK_DAMAGED;
            else if (!ARRAY_PUSH(file->entries, *entry))
                result = BLOCK_NO_MEMORY;
        }
        offset = next;
        next = index->previous;
    }
    free(index);
    return result;
}

static uint64_t next_magic(const struct native_file *file, uint64_t offset)
{
    const uint32_t magic = NATIVE_BLOCK_MAGIC;
    char window[4096];

    for (size_t size; (size = file_read(file->fd, window, sizeof window, offset)) >= sizeof magic;
         offset += size - sizeof magic + 1) {
        const char *found = memmem(window, size, &magic, sizeof magic);
        if (found)
            return offset + (uint64_t)(found - window);
    }
    return file->size;
}

static bool walk_blocks(struct native_file *file)
{
    struct native_index_entry entry = {.offset = sizeof(struct native_header)};

    file->entries.count = 0;
    while (entry.offset < file->size) {
        if (!read_block(file, entry.offset, &entry.block)) {
            entry.offset = next_magic(file, entry.offset + 1);
            continue;
        }
        if (is_of_a_rank(file, &entry) && !ARRAY_PUSH(file->entries, entry))
            return false;
        entry.offset += sizeof entry.block + entry.block.size;
    }
    return true;
}

static int compare_entries(const void *left, const void *right)
{
    const struct native_block *a = &((const struct native_index_entry *)left)->block;
    const struct native_block *b = &((const struct native_index_entry *)right)->block;

    if (a->rank != b->rank)
        return a->rank - b->rank;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

static bool group_by_rank(struct native_file *file)
{
    int outcomes = 0;

    if (file->entries.count)
        qsort(file->entries.items, file->entries.count, sizeof *file->entries.items,
              compare_entries);
    for (size_t i = 0; i < file->entries.count; i++) {
        const struct native_block *block = &file->entries.items[i].block;
        if (!file->ranks.count || file->ranks.items[file->ranks.count - 1].rank != block->rank) {
            if (!ARRAY_PUSH(file->ranks, (struct native_rank){block->rank, i, i, false, INT64_MIN}))
                return false;
            outcomes = 0;
        }
        struct native_rank *rank = &file->ranks.items[file->ranks.count - 1];
        rank->end++;
        /* A rank's blocks begin and end with an outcome. */
        outcomes += block->type == NATIVE_OUTCOME;
        rank->is_complete = outcomes > 1;
        if (block->type >= NATIVE_EVENTS)
            rank->last_ns = MAX(rank->last_ns, block->last_ns);
        file->world_size = MAX(file->world_size, block->rank + 1);
    }
    return true;
}

static bool knows_all_codecs(const struct native_file *file, char error[ERROR_SIZE])
{
    for (size_t i = 0; i < file->entries.count; i++) {
        if (file->entries.items[i].block.codec >= NATIVE_CODEC_COUNT) {
            snprintf(error, ERROR_SIZE,
                     "the trace is packed with codec %u, which is newer than this rankweave",
                     file->entries.items[i].block.codec);
            return false;
        }
    }
    return true;
}

bool native_file_open(struct native_file *file, int fd, char error[ERROR_SIZE])
{
    struct native_header header = {0};
    struct stat status;
    size_t size = file_read(fd, &header, sizeof header, 0);

    *file =
        (struct native_file){.fd = fd, .size = fstat(fd, &status) ? 0 : (uint64_t)status.st_size};
    if (memcmp(header.magic, NATIVE_MAGIC, MIN(size, sizeof header.magic)) != 0) {
        snprintf(error, ERROR_SIZE, "not a native rankweave trace");
        return false;
    }
    if (size == sizeof header && header.version > NATIVE_VERSION) {
        snprintf(error, ERROR_SIZE,
                 "trace format %u is newer than this rankweave, which reads up to format %d",
                 header.version, NATIVE_VERSION);
        return false;
    }
    file->version = header.version;
    file->world_size = header.world_size <= RANK_LIMIT ? (int32_t)header.world_size : 0;
    enum block_result result = read_index(file);
    file->lacks_index = result == BLOCK_DAMAGED;
    if (result == BLOCK_NO_MEMORY || (file->lacks_index && !walk_blocks(file)) ||
        !group_by_rank(file))
        snprintf(error, ERROR_SIZE, OUT_OF_MEMORY);
    else if (!file->ranks.count)
        snprintf(error, ERROR_SIZE, "the trace is cut short, or damaged, before its first rank");
    else
        return knows_all_codecs(file, error);
    return false;
}

static int compare_ranks(const void *rank, const void *item)
{
    int32_t wanted = *(const int32_t *)rank, found = ((const struct native_rank *)item)->rank;

    return (wanted > found) - (wanted < found);
}

const struct native_rank *native_file_rank(const struct native_file *file, int32_t rank)
{
    return bsearch(&rank, file->ranks.items, file->ranks.count, sizeof *file->ranks.items,
                   compare_ranks);
}

static enum block_result unpack(const unsigned char *at, const unsigned char *end,
                                byte_list *columns, size_t column_count)
{
    for (byte_list *column = columns; column < columns + column_count; column++) {
        struct column_sizes sizes;
        if ((size_t)(end - at) < sizeof sizes)
            return BLOCK_DAMAGED;
        memcpy(&sizes, at, sizeof sizes);
        at += sizeof sizes;
        if (sizes.packed > (size_t)(end - at) || sizes.raw > NATIVE_COLUMN_LIMIT)
            return BLOCK_DAMAGED;
        if (!ARRAY_RESERVE(*column, column->count + sizes.raw + 1))
            return BLOCK_NO_MEMORY;
        uLongf raw = sizes.raw;
        int status = raw ? uncompress(column->items + column->count, &raw, at, sizes.packed) : Z_OK;
        if (status != Z_OK || raw != sizes.raw)
            return status == Z_MEM_ERROR ? BLOCK_NO_MEMORY : BLOCK_DAMAGED;
        column->count += raw;
        at += sizes.packed;
    }
    return BLOCK_INTACT;
}

enum block_result native_file_read(const struct native_file *file,
                                   const struct native_index_entry *entry, byte_list *columns,
                                   size_t column_count)
{
    unsigned char *payload = malloc((size_t)entry->block.size + 1);
    enum block_result result = payload ? BLOCK_DAMAGED : BLOCK_NO_MEMORY;

    if (payload && read_payload(file, entry->offset, &entry->block, payload))
        result = unpack(payload, payload + entry->block.size, columns, column_count);
    free(payload);
    return result;
}

void native_file_close(struct native_file *file)
{
    ARRAY_FREE(file->entries);
    ARRAY_FREE(file->ranks);
}
