/* The slow path of recording: giving threads rings, and draining full ones. */
#include "record/ring.h"

#include "clock/clock.h"
#include "record/spool.h"
#include "record/spool_writer.h"
#include "record/state.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static struct ring always_full = {.chunk.used = RING_WORDS};
#define NO_RING (&always_full)

FAST_THREAD_LOCAL struct ring *thread_ring = NO_RING;
/* The sessions in which the thread got its ring, and in which it was denied one. */
static FAST_THREAD_LOCAL char thread_name[THREAD_NAME_SIZE];
static FAST_THREAD_LOCAL uint32_t ring_generation, denial_generation;

enum {
    /* Reading this much back takes well under one pause. */
    WORDS_BETWEEN_PAUSES = 1536
};

/* The spare ones are those of ended threads, for new threads to take over. */
static struct mapped_ring *spare_rings;
static FAST_THREAD_LOCAL struct mapped_ring *own_mapping;
/* A thread's first event may be a write in a signal handler, where malloc could hang. */
static struct mapped_ring first_mappings[1024];
static size_t first_mappings_used;
static uint32_t thread_count;
static pthread_key_t exit_key;
static bool has_exit_key;
static uint64_t homeless_events;

static void plan_pause(struct ring *ring)
{
    ring->pause_at =
        spool_wants_pauses() ? MIN(ring->chunk.used + WORDS_BETWEEN_PAUSES, RING_ROOM) : RING_ROOM;
}

/* A reader trusts a ring only while its thread and sequence stay the same, and ignores one whose
 * sequence was drained. This order of stores therefore loses and repeats nothing, wherever the
 * process dies. */
static void restart(struct ring *ring, uint32_t thread, uint64_t sequence, uint64_t ticks)
{
    __atomic_store_n(&ring->chunk.used, 0, __ATOMIC_RELEASE);
    __atomic_store_n(&ring->chunk.base_ticks, ticks, __ATOMIC_RELEASE);
    __atomic_store_n(&ring->chunk.thread, thread, __ATOMIC_RELEASE);
    __atomic_store_n(&ring->chunk.sequence, sequence, __ATOMIC_SEQ_CST);
    ring->chunk.last_ticks = ticks;
    ring->polls_end = UINT32_MAX;
    memset(ring->recent, 0, sizeof ring->recent);
    plan_pause(ring);
}

static bool drain(struct ring *ring, uint64_t ticks)
{
    if (!spool_append_events(ring)) {
        ring->polls_end = UINT32_MAX;
        __atomic_store_n(&ring->stop_ticks, ticks, __ATOMIC_RELEASE);
        return false;
    }
    restart(ring, ring->chunk.thread, ring->chunk.sequence + 1, ticks);
    return true;
}

/* What is left of an earlier session's ring is the thread's to free. */
static void drop_detached_ring(void)
{
    if (thread_ring == NO_RING || ring_generation == session_generation_now())
        return;
    int saved_errno = errno;
    spool_writer_unmap_ring(thread_ring);
    thread_ring = NO_RING;
    errno = saved_errno;
}

static void retire_thread(void *unused)
{
    struct session_lock lock = session_lock();

    (void)unused;
    drop_detached_ring();
    struct ring *ring = thread_ring;
    thread_ring = NO_RING;
    if (ring != NO_RING && session_is_recording() && !ring->stop_ticks &&
        drain(ring, ring->chunk.last_ticks)) {
        own_mapping->next_spare = spare_rings;
        spare_rings = own_mapping;
    }
    session_unlock(lock);
}

static void free_mapping(struct mapped_ring *mapping)
{
    if ((uintptr_t)mapping - (uintptr_t)first_mappings >= sizeof first_mappings)
        free(mapping); /* NOLINT(clang-analyzer-unix.Malloc): it is none of the first */
}

static struct ring *take_ring(void)
{
    if ((own_mapping = spare_rings)) {
        spare_rings = own_mapping->next_spare;
        return own_mapping->ring;
    }
    struct mapped_ring *mapping = first_mappings_used < COUNT_OF(first_mappings)
                                      ? &first_mappings[first_mappings_used++]
                                      : malloc(sizeof *mapping);
    struct ring *ring = mapping ? spool_new_ring() : NULL;
    if (!ring) {
        free_mapping(mapping);
        return NULL;
    }
    *mapping = (struct mapped_ring){all_rings, NULL, ring};
    __atomic_store_n(&all_rings, mapping, __ATOMIC_RELEASE);
    own_mapping = mapping;
    return ring;
}

void ring_thread_name(char name[THREAD_NAME_SIZE])
{
    snprintf(name, THREAD_NAME_SIZE, "%s", *thread_name ? thread_name : "main");
    if (!*thread_name && gettid() != getpid())
        prctl(PR_GET_NAME, name);
}

static void define_thread(uint32_t thread)
{
    char name[THREAD_NAME_SIZE];

    ring_thread_name(name);
    spool_define(BLOCK_THREAD, &(struct thread_block){.thread = thread, .system_id = gettid()},
                 name, strlen(name));
}

void rankweave_set_thread_name(const char *name)
{
    struct session_lock lock = session_lock();

    snprintf(thread_name, sizeof thread_name, "%.*s", THREAD_NAME_SIZE - 1, name ? name : "");
    drop_detached_ring();
    if (thread_ring != NO_RING && session_is_recording())
        define_thread(thread_ring->chunk.thread);
    session_unlock(lock);
}

static struct ring *register_thread(uint64_t ticks)
{
    struct ring *ring = take_ring();

    if (!ring)
        return NULL;
    define_thread(thread_count);
    ring_generation = session_generation_now();
    restart(ring, thread_count++, 0, ticks);
    if (!has_exit_key)
        has_exit_key = pthread_key_create(&exit_key, retire_thread) == 0;
    if (has_exit_key)
        pthread_setspecific(exit_key, ring);
    return thread_ring = ring;
}

static struct ring *make_room(uint64_t ticks)
{
    struct session_lock lock = session_lock();

    drop_detached_ring();
    struct ring *ring = thread_ring;
    if (!session_is_recording()) {
        ring = NULL;
    } else if (ring == NO_RING) {
        ring = register_thread(ticks);
        denial_generation = ring ? 0 : session_generation_now();
    } else if (!drain(ring, ticks)) {
        ring = NULL;
    }
    session_unlock(lock);
    return ring;
}

static void count_loss(struct ring *ring, uint32_t code)
{
    uint32_t kind = code >> 4;

    if (code < SITE_CODE_BASE && kind != RECORD_BEGIN && kind != RECORD_ENTER &&
        kind != RECORD_POLLS && kind != RECORD_NOTE && kind != RECORD_NCCL_ENQUEUE &&
        kind != RECORD_FILE_CALLS)
        return;
    if (ring == NO_RING)
        __atomic_fetch_add(&homeless_events, 1, __ATOMIC_RELAXED);
    else
        __atomic_store_n(&ring->dropped, ring->dropped + 1, __ATOMIC_RELAXED);
}

static struct ring *replace_full_ring(uint64_t ticks, uint32_t code)
{
    if (!session_is_recording())
        return NULL;
    /* A thread that has lost an event stops for good: a gap would shift every later match. */
    bool stopped = thread_ring == NO_RING ? denial_generation == session_generation_now()
                                          : thread_ring->stop_ticks != 0;
    struct ring *ready = stopped ? NULL : make_room(ticks);
    if (!ready)
        count_loss(thread_ring, code);
    return ready;
}

/* Calls on files and allocations may come from a signal handler, or from within an allocator. */
static void pause_for_spool(uint32_t code)
{
    uint32_t kind = code < SITE_CODE_BASE ? code >> 4 : RECORD_BEGIN;
    struct session_lock lock = session_lock();

    drop_detached_ring();
    if (thread_ring != NO_RING && session_is_recording()) {
        spool_pause(kind != RECORD_FILE_CALLS && kind != RECORD_NOTE);
        plan_pause(thread_ring);
    }
    session_unlock(lock);
}

struct ring *ring_prepare(uint64_t ticks, uint32_t code)
{
    if (thread_ring->chunk.used >= thread_ring->pause_at && thread_ring->chunk.used < RING_ROOM &&
        !session_is_locked_here)
        pause_for_spool(code);
    drop_detached_ring();
    struct ring *ring = thread_ring;
    uint32_t used = ring->chunk.used;

    if (used < RING_ROOM) {
        ring->words[used] = RECORD_CODE(RECORD_TIME, WORDS_OF(struct wide));
        ring->words[used + 1] = wide_from(ticks).low;
        ring->words[used + 2] = wide_from(ticks).high;
        __atomic_store_n(&ring->chunk.last_ticks, ticks, __ATOMIC_RELAXED);
        __atomic_store_n(&ring->chunk.used, used + 3, __ATOMIC_RELEASE);
        return ring;
    }
    return replace_full_ring(ticks, code);
}

uint32_t *ring_open_long(struct ring_slot *slot, uint64_t ticks, enum record_kind kind,
                         uint32_t words, uint32_t extra)
{
    struct ring *ring = thread_ring;
    uint32_t code = RECORD_CODE(kind, words);

    if (!ring_has_room(ring, ticks) && !(ring = ring_prepare(ticks, code)))
        return NULL;
    if (ring->chunk.used + extra >= RING_ROOM && !(ring = replace_full_ring(ticks, code)))
        return NULL;
    return ring_open_with_room(slot, ring, ticks, code, words + extra);
}

static void forget_rings(bool threads_live)
{
    for (struct mapped_ring *spare = spare_rings; threads_live && spare;
         spare = spare->next_spare) {
        spool_writer_unmap_ring(spare->ring);
        spare->ring = NULL;
    }
    for (struct mapped_ring *mapping; (mapping = all_rings); free_mapping(mapping)) {
        all_rings = mapping->next;
        if (mapping->ring && threads_live)
            spool_writer_blank_ring(mapping->ring);
        else if (mapping->ring)
            spool_writer_unmap_ring(mapping->ring);
    }
    spare_rings = NULL;
    first_mappings_used = thread_count = 0;
    __atomic_store_n(&homeless_events, 0, __ATOMIC_RELAXED);
}

/* A blank ring's last time is long ago, which sends its thread to ring_prepare(). */
void ring_detach_all(void)
{
    forget_rings(true);
}

void ring_forget_all(void)
{
    forget_rings(false);
    thread_ring = NO_RING;
    *thread_name = '\0';
}

uint64_t ring_homeless_events(void)
{
    return __atomic_load_n(&homeless_events, __ATOMIC_RELAXED);
}

void ring_forget_homeless_events(uint64_t count)
{
    __atomic_fetch_sub(&homeless_events, count, __ATOMIC_RELAXED);
}
