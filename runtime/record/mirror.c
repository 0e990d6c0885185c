#include "record/mirror.h"

#include "base/array.h"
#include "base/files.h"
#include "record/clock.h"
#include "record/session.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

struct mirrored_ring {
    const struct ring *ring;
    uint64_t spool_offset;
};

static struct spool_writer local = {.file.fd = -1, .alive.fd = -1};
static struct spool_writer *remote;
static ARRAY(struct mirrored_ring) rings;
static bool has_thread;

/* Words before header: a copy that is cut short then never claims words that it lacks. The lock
 * keeps the ring from being drained meanwhile. */
static void copy_ring(const struct mirrored_ring *mirrored)
{
    static struct ring head;
    const struct ring *ring = mirrored->ring;
    size_t head_size = offsetof(struct ring, words);

    head.chunk.used = __atomic_load_n(&ring->chunk.used, __ATOMIC_ACQUIRE);
    head.chunk.thread = ring->chunk.thread;
    head.chunk.sequence = ring->chunk.sequence;
    head.chunk.base_ticks = ring->chunk.base_ticks;
    head.chunk.last_ticks = __atomic_load_n(&ring->chunk.last_ticks, __ATOMIC_RELAXED);
    head.copied_wall_ns = clock_wall_ns();
    head.polled_ticks = __atomic_load_n(&ring->polled_ticks, __ATOMIC_RELAXED);
    head.stop_ticks = ring->stop_ticks;
    head.dropped = __atomic_load_n(&ring->dropped, __ATOMIC_RELAXED);
    if (file_write(remote->file.fd, ring->words, head.chunk.used * sizeof ring->words[0],
                   mirrored->spool_offset + head_size))
        file_write(remote->file.fd, &head, head_size, mirrored->spool_offset);
}

/* Returns the spool's descriptor, or -1 when there is nothing more to do. */
static int copy_rings(void)
{
    if (local.file.fd < 0 || !spool_writer_is_intact(remote))
        return -1;
    for (size_t i = 0; i < rings.count; i++)
        copy_ring(&rings.items[i]);
    return remote->file.fd;
}

static void *keep_copying(void *unused)
{
    for (int fd = 0; fd >= 0;) {
        sleep(1);
        struct session_lock lock = session_lock();
        fd = copy_rings();
        has_thread = fd >= 0;
        session_unlock(lock);
        /* Other hosts see only what was flushed. This is slow, so it runs without the lock. */
        if (fd >= 0)
            fdatasync(fd);
    }
    return unused;
}

/* The thread blocks all signals, so that none meant for the program is delivered to it. */
static bool start_thread(void)
{
    sigset_t all, before;
    pthread_t thread;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    errno = pthread_create(&thread, NULL, keep_copying, NULL);
    bool started = errno == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        pthread_detach(thread);
    return started;
}

static bool create_in(const char *folder)
{
    static char path[PATH_MAX];

    if (!path_format(path, "%s/rankweave-%d-%" PRIx64 ".rings", folder, (int)getpid(),
                     clock_monotonic_ns()) ||
        !spool_writer_create(&local, path))
        return false;
    if (!spool_writer_is_on_network(&local)) {
        spool_writer_mark_alive(&local);
        return true;
    }
    spool_writer_delete(&local, 0);
    errno = EREMOTE;
    return false;
}

bool mirror_start(struct spool_writer *spool)
{
    remote = spool;
    rings.count = 0;
    return (create_in(temporary_folder()) || create_in("/dev/shm")) &&
           (has_thread || (has_thread = start_thread()));
}

const char *mirror_path(void)
{
    return local.file.fd >= 0 ? local.path : "";
}

struct ring *mirror_new_ring(uint64_t spool_offset)
{
    uint64_t offset;

    if (!spool_writer_append_ring(&local, &offset))
        return NULL;
    struct ring *ring = spool_writer_map_ring(&local, offset);
    return ring && ARRAY_PUSH(rings, (struct mirrored_ring){ring, spool_offset}) ? ring : NULL;
}

void mirror_finish(void)
{
    copy_rings();
    if (local.file.fd >= 0)
        spool_writer_delete(&local, 0);
}

void mirror_abandon(void)
{
    spool_writer_abandon(&local);
    memset(&rings, 0, sizeof rings);
    has_thread = false;
}
