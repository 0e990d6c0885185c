#include "trace/spool/file.h"

#include "base/files.h"
#include "trace/spool/definitions.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct scan {
    struct spool_file *file;
    int fd;
    uint64_t offset;
    uint64_t size;
    struct definitions definitions;
    ARRAY(uint64_t) ring_offsets;
    ARRAY(char) payload;
    bool out_of_memory;
};

static void note_damage(struct process *process, uint64_t offset)
{
    if (!process->damaged_blocks++)
        process->first_damage_offset = offset;
}

static bool header_is_valid(const struct block_header *header)
{
    return header->magic == BLOCK_MAGIC && header->header_check == block_header_check(header) &&
           header->size <= BLOCK_PAYLOAD_LIMIT && header->size >= block_head_size(header->type);
}

static void skip_to_next_block(struct scan *scan)
{
    char window[4096];
    struct block_header header;
    size_t size;

    while ((size = file_read(scan->fd, window, sizeof window, scan->offset)) >= sizeof header) {
        for (size_t at = 0; at + sizeof header <= size; at += BLOCK_ALIGNMENT) {
            memcpy(&header, window + at, sizeof header);
            if (header_is_valid(&header))
                return;
            scan->offset += BLOCK_ALIGNMENT;
        }
    }
    scan->offset = scan->size;
}

static bool add_chunk(struct scan *scan, struct chunk chunk)
{
    struct spool_file *file = scan->file;

    if (!ARRAY_EXTEND(file->process->threads, (size_t)chunk.header.thread + 1) ||
        !ARRAY_PUSH(file->chunks, chunk))
        scan->out_of_memory = true;
    return !scan->out_of_memory;
}

static bool chunk_is_valid(const struct scan *scan, const struct chunk_header *header)
{
    return header->used <= RING_WORDS && header->thread <= scan->definitions.id_limit;
}

static bool take_events(struct scan *scan, const struct block_header *header)
{
    struct chunk chunk = {.offset = scan->offset, .check = header->payload_check};

    if (file_read(scan->fd, &chunk.header, sizeof chunk.header, scan->offset + sizeof *header) !=
            sizeof chunk.header ||
        !chunk_is_valid(scan, &chunk.header) ||
        header->size != sizeof chunk.header + chunk.header.used * sizeof(uint32_t))
        return false;
    add_chunk(scan, chunk);
    return true;
}

static bool take_definition(struct scan *scan, const struct block_header *header)
{
    size_t head_size = block_head_size(header->type);

    if (!ARRAY_RESERVE(scan->payload, (size_t)header->size + 1)) {
        scan->out_of_memory = true;
        return true;
    }
    char *payload = scan->payload.items;
    if (file_read(scan->fd, payload, header->size, scan->offset + sizeof *header) != header->size ||
        block_payload_check(header->type, payload, payload + head_size, header->size - head_size) !=
            header->payload_check)
        return false;
    payload[header->size] = '\0';
    enum definition_result result =
        definitions_add(&scan->definitions, header->type, payload, header->size);
    scan->out_of_memory |= result == DEFINITION_NO_MEMORY;
    return result != DEFINITION_INVALID;
}

static bool take_block(struct scan *scan, const struct block_header *header)
{
    if (header->type == BLOCK_EVENTS)
        return take_events(scan, header);
    if (header->type != BLOCK_RING)
        return take_definition(scan, header);
    scan->out_of_memory |= !ARRAY_PUSH(scan->ring_offsets, scan->offset + sizeof *header);
    return true;
}

/* Stops before a block that is not all there, and goes on from it when called again. */
static void scan_blocks(struct scan *scan)
{
    struct block_header header;
    struct stat status;

    scan->size = fstat(scan->fd, &status) == 0 ? (uint64_t)status.st_size : 0;
    scan->definitions.id_limit = scan->size / sizeof header;
    while (!scan->out_of_memory && scan->offset < scan->size &&
           file_read(scan->fd, &header, sizeof header, scan->offset) == sizeof header) {
        if (!header_is_valid(&header)) {
            note_damage(scan->file->process, scan->offset);
            skip_to_next_block(scan);
            continue;
        }
        if (scan->offset + block_span(header.size) > scan->size)
            break;
        if (!take_block(scan, &header))
            note_damage(scan->file->process, scan->offset);
        scan->offset += block_span(header.size);
    }
}

/* The ring's process may be running. If it drains the ring while we copy, the copy is of no use,
 * but the same words are then in a block at the end of the file. */
static void copy_ring(struct scan *scan, int fd, uint64_t offset)
{
    struct {
        struct chunk_header chunk;
        uint64_t last_ticks, dropped, stop_ticks;
    } head;
    struct chunk_header after;
    struct spool_file *file = scan->file;

    _Static_assert(sizeof head == offsetof(struct ring, polls_end), "must mirror struct ring");
    if (file_read(fd, &head, sizeof head, offset) != sizeof head)
        return;
    if (!chunk_is_valid(scan, &head.chunk)) {
        note_damage(file->process, offset);
        return;
    }
    file->process->dropped += head.dropped;
    if (head.stop_ticks)
        file->stop_ticks = MIN(file->stop_ticks, head.stop_ticks);
    if (!head.chunk.used)
        return;

    size_t size = head.chunk.used * sizeof(uint32_t);
    struct chunk chunk = {.header = head.chunk, .offset = offset, .ring_copy = malloc(size)};
    scan->out_of_memory |= !chunk.ring_copy;
    if (chunk.ring_copy &&
        file_read(fd, chunk.ring_copy, size, offset + offsetof(struct ring, words)) == size &&
        file_read(fd, &after, sizeof after, offset) == sizeof after &&
        after.thread == head.chunk.thread && after.sequence == head.chunk.sequence &&
        add_chunk(scan, chunk))
        file->process->last_ticks = MAX(file->process->last_ticks, head.last_ticks);
    else
        free(chunk.ring_copy);
}

/* A spool on a network holds rings up to a second old. Their originals are in a local file, which
 * is there if the process died and this is its host. */
static void copy_rings(struct scan *scan)
{
    const char *path = scan->definitions.ring_path;
    int local = text_ends_with(path, ".rings") ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;

    for (size_t i = 0; i < scan->ring_offsets.count; i++) {
        if (local >= 0)
            copy_ring(scan, local,
                      sizeof(struct spool_header) + i * block_span(sizeof(struct ring)) +
                          sizeof(struct block_header));
        else
            copy_ring(scan, scan->fd, scan->ring_offsets.items[i]);
    }
    if (local >= 0)
        close(local);
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_chunks(const void *left, const void *right)
{
    const struct chunk *a = left, *b = right;

    if (a->header.thread != b->header.thread)
        return COMPARE(a->header.thread, b->header.thread);
    if (a->header.sequence != b->header.sequence)
        return COMPARE(a->header.sequence, b->header.sequence);
    return COMPARE(a->ring_copy != NULL, b->ring_copy != NULL);
}

static int compare_ranges(const void *left, const void *right)
{
    const struct chunk_range *a = left, *b = right;

    return a->first_ticks != b->first_ticks ? COMPARE(a->first_ticks, b->first_ticks)
                                            : COMPARE(a->first, b->first);
}

static bool index_threads(struct spool_file *file)
{
    struct process *process = file->process;
    struct chunk *chunks = file->chunks.items;

    if (!file->chunks.count) {
        process->last_ticks = 0;
        return true;
    }
    qsort(chunks, file->chunks.count, sizeof *chunks, compare_chunks);
    for (size_t i = 0; i < file->chunks.count; i++) {
        if ((i == 0 || chunks[i].header.thread != chunks[i - 1].header.thread) &&
            !ARRAY_PUSH(file->threads, (struct chunk_range){i, i, chunks[i].header.base_ticks}))
            return false;
        file->threads.items[file->threads.count - 1].end++;
        process->last_ticks = MAX(process->last_ticks, chunks[i].header.base_ticks);
    }
    qsort(file->threads.items, file->threads.count, sizeof *file->threads.items, compare_ranges);
    process->first_ticks = file->threads.items[0].first_ticks;
    return true;
}

static bool check_header(int fd, char error[ERROR_SIZE])
{
    struct spool_header header = {0};
    size_t size = file_read(fd, &header, sizeof header, 0);

    if (memcmp(header.magic, SPOOL_MAGIC, MIN(size, sizeof header.magic)) != 0)
        snprintf(error, ERROR_SIZE, "not a rankweave spool");
    else if (size < sizeof header)
        snprintf(error, ERROR_SIZE, "the spool is cut short within its header");
    else if (header.version > SPOOL_VERSION)
        snprintf(error, ERROR_SIZE,
                 "spool format %u is newer than this rankweave, which reads up to format %d",
                 header.version, SPOOL_VERSION);
    else
        return true;
    return false;
}

bool spool_file_open(struct spool_file *file, int fd, struct process *process,
                     char error[ERROR_SIZE])
{
    struct scan scan = {.file = file, .fd = fd, .offset = sizeof(struct spool_header)};

    *file = (struct spool_file){.fd = fd, .process = process, .stop_ticks = UINT64_MAX};
    if (fd < 0)
        return true;
    if (!check_header(fd, error))
        return false;
    scan.definitions.process = process;
    scan_blocks(&scan);
    copy_rings(&scan);
    scan_blocks(&scan);
    process->is_cut_short = scan.offset < scan.size;
    if (process->is_cut_short)
        note_damage(process, scan.offset);
    ARRAY_FREE(scan.ring_offsets);
    ARRAY_FREE(scan.payload);
    if (!scan.out_of_memory && index_threads(file))
        return true;
    snprintf(error, ERROR_SIZE, OUT_OF_MEMORY);
    return false;
}

bool spool_file_read_chunk(struct spool_file *file, struct chunk *chunk, uint32_t *words)
{
    size_t size = chunk->header.used * sizeof *words;
    uint64_t offset = chunk->offset + sizeof(struct block_header) + sizeof chunk->header;

    if (file_read(file->fd, words, size, offset) == size &&
        block_payload_check(BLOCK_EVENTS, &chunk->header, words, size) == chunk->check)
        return true;
    if (!chunk->damaged)
        note_damage(file->process, chunk->offset);
    chunk->damaged = true;
    return false;
}

void spool_file_close(struct spool_file *file)
{
    for (size_t i = 0; i < file->chunks.count; i++)
        free(file->chunks.items[i].ring_copy);
    ARRAY_FREE(file->chunks);
    ARRAY_FREE(file->threads);
}
