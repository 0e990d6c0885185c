#include "spool/reader/file.h"

#include "base/files.h"
#include "base/map.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHUNK_HEADS_SIZE (sizeof(struct block_header) + sizeof(struct chunk_header))

enum {
    BLOCKS_PER_STEP = 64
};

struct scan {
    struct spool_file *file;
    int fd;
    uint64_t offset;
    uint64_t size;
    ARRAY(char) payload;
    /* Chunks are indexed in a second pass, after the rings are copied, so that none is missed. */
    bool takes_chunks;
    size_t block_limit;        /* or 0 */
    struct map last_sequences; /* of a live process: by thread, that of its ring */
    bool out_of_memory;
    bool is_after_chunk;
    uint64_t window_offset;
    size_t window_size;
    char window[2048];
};

/* Most blocks are small definitions, and many of them come with one read. */
static bool scan_read(struct scan *scan, void *data, size_t size, uint64_t offset)
{
    if (size > sizeof scan->window)
        return file_read(scan->fd, data, size, offset) == size;
    if (offset < scan->window_offset || offset + size > scan->window_offset + scan->window_size) {
        scan->window_offset = offset;
        /* After a chunk there is mostly another, of which only the head is wanted. */
        size_t wanted = scan->is_after_chunk ? MAX(size, CHUNK_HEADS_SIZE) : sizeof scan->window;

        scan->window_size = file_read(scan->fd, scan->window, wanted, offset);
        scan->file->bytes_read += scan->window_size;
        if (scan->window_size < size)
            return false;
    }
    memcpy(data, scan->window + (offset - scan->window_offset), size);
    return true;
}

static bool header_is_valid(const struct block_header *header)
{
    return header->magic == BLOCK_MAGIC && header->header_check == block_header_check(header) &&
           header->size <= BLOCK_PAYLOAD_LIMIT && header->size >= block_head_size(header->type);
}

static void skip_to_next_block(struct scan *scan)
{
    struct block_header header;

    for (; scan_read(scan, &header, sizeof header, scan->offset); scan->offset += BLOCK_ALIGNMENT)
        if (header_is_valid(&header))
            return;
    scan->offset = scan->size;
}

static bool add_chunk(struct scan *scan, struct chunk chunk)
{
    struct spool_file *file = scan->file;
    bool added = ARRAY_EXTEND(file->process->threads, (size_t)chunk.header.thread + 1) &&
                 ARRAY_PUSH(file->chunks, chunk);

    scan->out_of_memory |= !added;
    return added;
}

static bool chunk_is_valid(const struct scan *scan, const struct chunk_header *header)
{
    return header->used <= RING_WORDS && header->thread <= scan->file->definitions.id_limit;
}

static bool take_events(struct scan *scan, const struct block_header *header)
{
    struct chunk chunk = {.offset = scan->offset, .check = header->payload_check};

    if (!scan_read(scan, &chunk.header, sizeof chunk.header, scan->offset + sizeof *header) ||
        !chunk_is_valid(scan, &chunk.header) ||
        header->size < sizeof chunk.header + chunk.header.used * sizeof(uint32_t))
        return false;
    const uint64_t *last = map_find(&scan->last_sequences, chunk.header.thread);
    if ((!last || chunk.header.sequence <= *last) &&
        (!scan->file->checkpoint_ticks || chunk.header.last_ticks > scan->file->checkpoint_ticks))
        add_chunk(scan, chunk);
    return true;
}

/* Has reading start there. False if it is not intact, as when it is being rewritten. */
static bool take_checkpoint(struct spool_file *file, struct waypoint place)
{
    struct {
        struct block_header header;
        struct checkpoint_block block;
    } heads;

    if (file_read(file->fd, &heads, sizeof heads, place.offset) != sizeof heads ||
        !header_is_valid(&heads.header) || heads.header.size < sizeof heads.block ||
        heads.block.ticks != place.ticks ||
        heads.block.count > (heads.header.size - sizeof heads.block) / sizeof(uint64_t))
        return false;
    size_t size = heads.block.count * sizeof(uint64_t);
    uint64_t *numbers = malloc(size + 1);
    file->out_of_memory |= !numbers;
    if (!numbers || file_read(file->fd, numbers, size, place.offset + sizeof heads) != size ||
        block_payload_check(BLOCK_CHECKPOINT, &heads.block, numbers, size) !=
            heads.header.payload_check) {
        free(numbers);
        return false;
    }
    free(file->checkpoint.items);
    file->checkpoint = (number_list){numbers, heads.block.count, heads.block.count};
    file->checkpoint_ticks = place.ticks;
    return true;
}

/* A waypoint that comes after the rings were copied may be later than all that we have. */
static void note_checkpoint(struct scan *scan, const struct block_header *header)
{
    struct spool_file *file = scan->file;
    struct waypoint place = {scan->offset, 0};

    if (scan->block_limit ||
        !scan_read(scan, &place.ticks, sizeof place.ticks, scan->offset + sizeof *header) ||
        place.ticks <= file->checkpoint_ticks)
        return;
    if (header->type == BLOCK_CHECKPOINT)
        take_checkpoint(file, place);
    else if (!scan->takes_chunks)
        file->out_of_memory |= !ARRAY_PUSH(file->waypoints, place);
    scan->out_of_memory |= file->out_of_memory;
}

static int compare_waypoints(const void *left, const void *right)
{
    return COMPARE(((const struct waypoint *)right)->ticks, ((const struct waypoint *)left)->ticks);
}

void spool_file_take_waypoint(struct spool_file *file, uint64_t ticks)
{
    struct waypoint *latest = file->waypoints.items;

    if (!latest)
        return;
    qsort(latest, file->waypoints.count, sizeof *latest, compare_waypoints);
    for (size_t i = 0; i < file->waypoints.count && latest[i].ticks > file->checkpoint_ticks; i++)
        if (latest[i].ticks <= ticks && take_checkpoint(file, latest[i]))
            return;
}

static bool take_definition(struct scan *scan, const struct block_header *header)
{
    size_t head_size = block_head_size(header->type);

    if (!ARRAY_RESERVE(scan->payload, (size_t)header->size + 1)) {
        scan->out_of_memory = true;
        return true;
    }
    char *payload = scan->payload.items;
    if (!scan_read(scan, payload, header->size, scan->offset + sizeof *header) ||
        block_payload_check(header->type, payload, payload + head_size, header->size - head_size) !=
            header->payload_check)
        return false;
    payload[header->size] = '\0';
    if (header->type == BLOCK_STEADY_TIME)
        scan->out_of_memory |= !own_events_add_steady_time(&scan->file->own, payload);
    if (header->type == BLOCK_DRAINED)
        scan->out_of_memory |= !own_events_add_mark(&scan->file->own, payload, header->size,
                                                    scan->file->definitions.id_limit);
    enum definition_result result =
        definitions_add(&scan->file->definitions, header->type, payload, header->size);
    if (result == DEFINITION_TAKEN)
        result = nccl_definitions_add(&scan->file->nccl, header->type, payload);
    scan->out_of_memory |= result == DEFINITION_NO_MEMORY;
    return result != DEFINITION_INVALID;
}

static bool take_block(struct scan *scan, const struct block_header *header)
{
    if (header->type == BLOCK_EVENTS)
        return !scan->takes_chunks || take_events(scan, header);
    if (scan->offset < scan->file->described_up_to)
        return true;
    if (header->type == BLOCK_CHECKPOINT || header->type == BLOCK_WAYPOINT)
        note_checkpoint(scan, header);
    else if (header->type == BLOCK_RING)
        scan->out_of_memory |= !ARRAY_PUSH(scan->file->ring_offsets, scan->offset + sizeof *header);
    else if (header->type == BLOCK_ADDED_EVENTS)
        scan->out_of_memory |= !ARRAY_PUSH(scan->file->own.added_offsets, scan->offset);
    else
        return take_definition(scan, header);
    return true;
}

/* Stops before a block that is not all there. */
static void scan_blocks(struct scan *scan)
{
    struct block_header header;
    struct stat status;

    scan->size = fstat(scan->fd, &status) == 0 ? (uint64_t)status.st_size : 0;
    scan->file->definitions.id_limit = scan->size / sizeof header;
    scan->offset = scan->file->indexed_up_to;
    scan->window_size = 0;
    for (size_t left = scan->block_limit ?: SIZE_MAX;
         left && !scan->out_of_memory && scan->offset < scan->size &&
         scan_read(scan, &header, sizeof header, scan->offset);
         left--) {
        scan->is_after_chunk = header.type == BLOCK_EVENTS && header.size > sizeof scan->window;
        if (!header_is_valid(&header)) {
            if (scan->takes_chunks)
                process_note_damage(scan->file->process, scan->offset);
            skip_to_next_block(scan);
            continue;
        }
        if (scan->offset + block_span(header.size) > scan->size)
            break;
        if (!take_block(scan, &header))
            process_note_damage(scan->file->process, scan->offset);
        scan->offset += block_span(header.size);
    }
}

struct ring_head {
    struct chunk_header chunk;
    int64_t copied_wall_ns;
    uint64_t dropped, stop_ticks, polled_ticks;
};

_Static_assert(sizeof(struct ring_head) == offsetof(struct ring, polls_end),
               "must mirror the ring");

/* The ring's process may be running. A copy is good unless the ring was drained meanwhile. The
 * head is read twice before the words, since one read may see it half updated. */
static bool read_ring(int fd, uint64_t offset, struct ring_head *head, uint32_t *words)
{
    struct chunk_header before, after;

    if (file_read(fd, &before, sizeof before, offset) != sizeof before ||
        file_read(fd, head, sizeof *head, offset) != sizeof *head || head->chunk.used > RING_WORDS)
        return false;
    size_t size = head->chunk.used * sizeof *words;
    return file_read(fd, words, size, offset + offsetof(struct ring, words)) == size &&
           file_read(fd, &after, sizeof after, offset) == sizeof after &&
           after.thread == before.thread && after.sequence == before.sequence &&
           after.used >= head->chunk.used;
}

static void copy_ring(struct scan *scan, int fd, uint64_t offset, bool is_live)
{
    struct process *process = scan->file->process;
    struct ring_head head;
    uint32_t *words = malloc(RING_WORDS * sizeof *words);
    bool was_read = false;

    scan->out_of_memory |= !words;
    for (int attempt = 0; words && attempt < 100 && !was_read; attempt++)
        was_read = read_ring(fd, offset, &head, words);
    if (!was_read || !chunk_is_valid(scan, &head.chunk)) {
        process_note_damage(process, offset);
        free(words);
        return;
    }
    process->dropped += head.dropped;
    process->copied_wall_ns = MAX(process->copied_wall_ns, head.copied_wall_ns);
    process->last_ticks = MAX(process->last_ticks, MAX(head.chunk.last_ticks, head.polled_ticks));
    process->last_ticks = MAX(process->last_ticks, head.stop_ticks);
    if (head.stop_ticks && (!process->stop_ticks || head.stop_ticks < process->stop_ticks))
        process->stop_ticks = head.stop_ticks;
    if (is_live && head.chunk.base_ticks) {
        uint64_t *last = map_insert(&scan->last_sequences, head.chunk.thread);
        scan->out_of_memory |= !last;
        if (last)
            *last = head.chunk.sequence;
    }
    uint32_t *kept = head.chunk.used ? realloc(words, head.chunk.used * sizeof *words) : NULL;
    struct chunk chunk = {.header = head.chunk,
                          .offset = offset,
                          .ring_copy = kept ? kept : words,
                          .stop_ticks = head.stop_ticks};
    if (!head.chunk.used || !add_chunk(scan, chunk))
        free(chunk.ring_copy);
}

/* A spool on a network holds rings up to a second old. Their originals are in a local file, which
 * is there if this is the process's host and it has not finished. */
static void copy_rings(struct scan *scan)
{
    struct process *process = scan->file->process;
    const char *path = scan->file->definitions.ring_path;
    int local = text_ends_with(path, ".rings") ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;

    process->is_alive |= local >= 0 && file_byte_is_locked(local, LOCK_ALIVE);
    for (size_t i = 0; i < scan->file->ring_offsets.count; i++) {
        uint64_t local_offset = sizeof(struct spool_header) + i * block_span(sizeof(struct ring)) +
                                sizeof(struct block_header);
        copy_ring(scan, local >= 0 ? local : scan->fd,
                  local >= 0 ? local_offset : scan->file->ring_offsets.items[i], process->is_alive);
    }
    if (local >= 0)
        close(local);
}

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

bool spool_file_index_threads(struct spool_file *file)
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
        struct chunk_range *range = &file->threads.items[file->threads.count - 1];
        bool is_first = range->end++ == range->first;
        uint64_t expected = is_first ? 0 : chunks[i - 1].header.sequence + 1;
        if (chunks[i].header.sequence > expected && !(is_first && file->checkpoint_ticks) &&
            process->damaged_blocks == process->is_cut_short)
            process_note_damage(process, process->first_damage_offset);
        process->last_ticks = MAX(process->last_ticks, chunks[i].header.last_ticks);
    }
    qsort(file->threads.items, file->threads.count, sizeof *file->threads.items, compare_ranges);
    process->first_ticks =
        file->checkpoint_ticks ? file->checkpoint_ticks : file->threads.items[0].first_ticks;
    process->last_ticks = MAX(process->last_ticks, process->first_ticks);
    process->has_wrapped = file->checkpoint_ticks;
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

void spool_file_forget_chunks(struct spool_file *file)
{
    for (size_t i = 0; i < file->chunks.count; i++)
        free(file->chunks.items[i].ring_copy);
    file->chunks.count = file->threads.count = 0;
}

bool spool_file_read_on(struct spool_file *file)
{
    struct scan scan = {.file = file, .fd = file->fd};
    struct process *process = file->process;

    spool_file_forget_chunks(file);
    process->is_alive = file_byte_is_locked(file->fd, LOCK_ALIVE);
    scan_blocks(&scan);
    copy_rings(&scan);
    /* Chunks from here on may hold more than the rings did. */
    uint64_t before_rings = file->described_up_to = MAX(file->described_up_to, scan.offset);
    if (process->overwrites_events)
        file->indexed_up_to = sizeof(struct spool_header);
    scan.takes_chunks = true;
    scan_blocks(&scan);
    file->described_up_to = MAX(file->described_up_to, scan.offset);
    if (!process->overwrites_events)
        file->indexed_up_to = before_rings;
    map_free(&scan.last_sequences);
    /* A live process may be in the middle of a write. */
    process->is_cut_short = scan.offset < scan.size && !process->is_alive;
    if (process->is_cut_short)
        process_note_damage(process, scan.offset);
    ARRAY_FREE(scan.payload);
    return !scan.out_of_memory && spool_file_index_threads(file);
}

bool spool_file_read_definitions(struct spool_file *file)
{
    struct scan scan = {.file = file, .fd = file->fd, .block_limit = BLOCKS_PER_STEP};
    uint64_t start = file->indexed_up_to;

    scan_blocks(&scan);
    file->described_up_to = file->indexed_up_to = scan.offset;
    file->out_of_memory |= scan.out_of_memory;
    ARRAY_FREE(scan.payload);
    return scan.offset >= scan.size || scan.offset == start;
}

bool spool_file_open(struct spool_file *file, int fd, struct process *process,
                     char error[ERROR_SIZE])
{
    *file = (struct spool_file){.fd = fd,
                                .copy_fd = -1,
                                .process = process,
                                .definitions.process = process,
                                .indexed_up_to = sizeof(struct spool_header)};
    if (fd < 0)
        return true;
    if (!check_header(fd, error))
        return false;
    snprintf(error, ERROR_SIZE, OUT_OF_MEMORY);
    return spool_file_read_on(file);
}

bool spool_file_read_chunk(struct spool_file *file, struct chunk *chunk, uint32_t *words)
{
    size_t size = chunk->header.used * sizeof *words;
    uint64_t offset = offset_of_words(chunk);

    file->bytes_read += size;
    if (file_read(file->copy_fd >= 0 ? file->copy_fd : file->fd, words, size, offset) == size &&
        block_payload_check(BLOCK_EVENTS, &chunk->header, words, size) == chunk->check)
        return true;
    /* A write that was cut off loses nothing, as the words are then still in the ring. */
    const struct chunk *next =
        chunk + 1 < file->chunks.items + file->chunks.count ? chunk + 1 : NULL;
    bool is_in_ring = next && next->ring_copy && next->header.thread == chunk->header.thread &&
                      next->header.sequence == chunk->header.sequence;
    if (!chunk->damaged && !is_in_ring)
        process_note_damage(file->process, chunk->offset);
    chunk->damaged = true;
    return false;
}

char *spool_file_read_added(struct spool_file *file, size_t index, size_t *size)
{
    uint64_t offset = file->own.added_offsets.items[index];
    struct block_header header;
    bool has_header = file_read(file->fd, &header, sizeof header, offset) == sizeof header &&
                      header_is_valid(&header);
    char *text = has_header ? malloc((size_t)header.size + 1) : NULL;

    file->out_of_memory |= has_header && !text;
    if (text && file_read(file->fd, text, header.size, offset + sizeof header) == header.size &&
        block_payload_check(BLOCK_ADDED_EVENTS, NULL, text, header.size) == header.payload_check) {
        text[ *size = header.size] = '\0';
        return text;
    }
    free(text);
    process_note_damage(file->process, offset);
    return NULL;
}

void spool_file_close(struct spool_file *file)
{
    spool_file_forget_chunks(file);
    own_events_free(&file->own);
    nccl_definitions_free(&file->nccl);
    code_free(&file->definitions.code);
    file_paths_free(&file->definitions.paths);
    if (file->copy_fd >= 0)
        close(file->copy_fd);
    ARRAY_FREE(file->ring_offsets);
    ARRAY_FREE(file->chunks);
    ARRAY_FREE(file->threads);
    ARRAY_FREE(file->checkpoint);
    ARRAY_FREE(file->waypoints);
}
