/* The slow path of recording: giving threads rings, and draining full ones. */
#include "record/ring.h"

#include "record/clock.h"
#include "record/session.h"
#include "record/spool.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct ring always_full = {.chunk.used = RING_WORDS};
#define NO_RING (&always_full)

FAST_THREAD_LOCAL struct ring *thread_ring = NO_RING;
static FAST_THREAD_LOCAL bool denied_a_ring;

/* Rings of ended threads, for new threads to take over. */
struct spare_ring {
    struct spare_ring *next;
    struct ring *ring;
};

static struct spare_ring *spare_rings;
static uint32_t thread_count;
static pthread_key_t exit_key;
static bool has_exit_key;
static uint64_t homeless_events;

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

static void retire_thread(void *own_ring)
{
    struct ring *ring = own_ring;

    if (thread_ring != ring)
        return;
    thread_ring = NO_RING;
    struct session_lock lock = session_lock();
    if (session_state == SESSION_RECORDING && !ring->stop_ticks &&
        drain(ring, ring->chunk.last_ticks)) {
        struct spare_ring *spare = malloc(sizeof *spare);
        if (spare) {
            *spare = (struct spare_ring){spare_rings, ring};
            spare_rings = spare;
        }
    }
    session_unlock(lock);
}

static struct ring *take_ring(void)
{
    struct spare_ring *spare = spare_rings;

    if (!spare)
        return spool_new_ring();
    struct ring *ring = spare->ring;
    spare_rings = spare->next;
    free(spare);
    return ring;
}

static struct ring *register_thread(uint64_t ticks)
{
    struct ring *ring = take_ring();
    struct thread_block thread = {.thread = thread_count};
    char name[THREAD_NAME_SIZE] = "main";

    if (!ring)
        return NULL;
    thread.system_id = (int32_t)syscall(SYS_gettid);
    if (thread.system_id != getpid())
        prctl(PR_GET_NAME, name);
    spool_define(BLOCK_THREAD, &thread, name, strlen(name));
    restart(ring, thread_count++, 0, ticks);
    if (!has_exit_key)
        has_exit_key = pthread_key_create(&exit_key, retire_thread) == 0;
    if (has_exit_key)
        pthread_setspecific(exit_key, ring);
    return thread_ring = ring;
}

static struct ring *make_room(struct ring *ring, uint64_t ticks)
{
    struct session_lock lock = session_lock();

    if (session_state != SESSION_RECORDING) {
        ring = NULL;
    } else if (ring == NO_RING) {
        ring = register_thread(ticks);
        denied_a_ring = !ring;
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
        kind != RECORD_POLLS)
        return;
    if (ring == NO_RING)
        __atomic_fetch_add(&homeless_events, 1, __ATOMIC_RELAXED);
    else
        __atomic_store_n(&ring->dropped, ring->dropped + 1, __ATOMIC_RELAXED);
}

struct ring *ring_prepare(uint64_t ticks, uint32_t code)
{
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
    if (!session_is_recording())
        return NULL;
    /* A thread that has lost an event stops for good: a gap would shift every later match. */
    bool stopped = ring == NO_RING ? denied_a_ring : ring->stop_ticks != 0;
    struct ring *ready = stopped ? NULL : make_room(ring, ticks);
    if (!ready)
        count_loss(ring, code);
    return ready;
}

void ring_abandon(void)
{
    thread_ring = NO_RING;
}

uint64_t ring_homeless_events(void)
{
    return __atomic_load_n(&homeless_events, __ATOMIC_RELAXED);
}
