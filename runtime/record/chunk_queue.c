#include "record/chunk_queue.h"

#include <sys/mman.h>

enum {
    FIRST_ROOM = 64,
    /* This bounds the number of chunks in a stretch of progress, as well as their size. */
    LEAST_PROGRESS = 16 << 10
};

/* Mapped, since a ring may be drained in a signal handler, where malloc could hang. */
static struct queued_chunk *chunks;
static uint32_t room, used, oldest, newest, unused;
static uint64_t progress;

uint32_t chunk_queue_oldest(void)
{
    return oldest;
}

uint32_t chunk_queue_newest(void)
{
    return oldest ? newest : 0;
}

const struct queued_chunk *chunk_queue_at(uint32_t number)
{
    return &chunks[number];
}

uint64_t chunk_queue_progress(void)
{
    return progress;
}

bool chunk_queue_reserve(void)
{
    size_t size = room * sizeof *chunks;

    if (unused || used + 1 < room)
        return true;
    void *larger = room ? mremap(chunks, size, 2 * size, MREMAP_MAYMOVE)
                        : mmap(NULL, FIRST_ROOM * sizeof *chunks, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (larger == MAP_FAILED)
        return false;
    chunks = larger;
    room = room ? 2 * room : FIRST_ROOM;
    return true;
}

void chunk_queue_add(struct queued_chunk chunk)
{
    uint32_t number = unused ?: ++used;

    unused = unused ? chunks[unused].newer : 0;
    progress += MAX(chunk.header.used * sizeof(uint32_t), LEAST_PROGRESS);
    chunk.progress = progress;
    chunk.newer = 0;
    chunks[number] = chunk;
    *(oldest ? &chunks[newest].newer : &oldest) = number;
    newest = number;
}

void chunk_queue_remove_oldest(void)
{
    uint32_t number = oldest;

    oldest = chunks[number].newer;
    chunks[number].newer = unused;
    unused = number;
}

void chunk_queue_reset(bool is_forked_child)
{
    /* In a child, another thread may have been moving the list. */
    if (chunks && !is_forked_child)
        munmap(chunks, room * sizeof *chunks);
    chunks = NULL;
    room = used = oldest = newest = unused = 0;
    progress = 0;
}
