#include "record/mirror.h"

#include "base/array.h"
#include "base/files.h"
#include "base/own_thread.h"
#include "clock/clock.h"
#include "record/state.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define HEAD_SIZE offsetof(struct ring, words)

struct mirrored_ring {
    const struct ring *ring;
    uint64_t spool_offset;
    unsigned failures_before;
    char copied_head[offsetof(struct ring, polls_end)]; /* as last written, but without its time */
};

static struct spool_writer local = {.file.fd = -1, .alive.fd = -1};
static struct spool_writer *remote;
static ARRAY(struct mirrored_ring) rings;
static bool has_thread;

/* The network is slow, so a ring is written from a snapshot, and not under the session lock. This
 * lock guards the snapshot, and keeps the spool open meanwhile. It is taken after the session's. */
static pthread_mutex_t snapshot_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct {
    struct ring ring;
    struct kept_file file;
    uint64_t offset;
    size_t words_size;
    unsigned failures; /* of writes; after one, all rings are written again */
} snapshot;

/* The session lock keeps the ring from being drained meanwhile. False if there is nothing to write.
 * The first ring's head is always written: its time shows other hosts that we are alive. */
static bool take_snapshot(size_t index, bool is_last)
{
    struct mirrored_ring *mirrored = &rings.items[index];
    const struct ring *ring = mirrored->ring;
    struct ring *copy = &snapshot.ring;

    copy->chunk.used = __atomic_load_n(&ring->chunk.used, __ATOMIC_ACQUIRE);
    copy->chunk.thread = ring->chunk.thread;
    copy->chunk.sequence = ring->chunk.sequence;
    copy->chunk.base_ticks = ring->chunk.base_ticks;
    copy->chunk.last_ticks = __atomic_load_n(&ring->chunk.last_ticks, __ATOMIC_RELAXED);
    copy->copied_wall_ns = 0;
    copy->polled_ticks = __atomic_load_n(&ring->polled_ticks, __ATOMIC_RELAXED);
    copy->stop_ticks = ring->stop_ticks;
    copy->dropped = __atomic_load_n(&ring->dropped, __ATOMIC_RELAXED);
    /* A run of polls is counted in place, which the head does not always show. */
    bool has_changed = memcmp(mirrored->copied_head, copy, sizeof mirrored->copied_head) != 0 ||
                       (is_last && copy->polled_ticks) ||
                       mirrored->failures_before != snapshot.failures;
    mirrored->failures_before = snapshot.failures;
    memcpy(mirrored->copied_head, copy, sizeof mirrored->copied_head);
    copy->copied_wall_ns = clock_wall_ns();
    snapshot.words_size = has_changed ? copy->chunk.used * sizeof *copy->words : 0;
    memcpy(copy->words, ring->words, snapshot.words_size);
    snapshot.file = remote->file;
    snapshot.offset = mirrored->spool_offset;
    return has_changed || index == 0;
}

/* Words before head: a copy that is cut short then never claims words that it lacks. If the ring
 * has been drained since, readers pass this copy over. */
static bool write_snapshot(void)
{
    return kept_file_is_intact(&snapshot.file) &&
           file_write(snapshot.file.fd, snapshot.ring.words, snapshot.words_size,
                      snapshot.offset + HEAD_SIZE) &&
           file_write(snapshot.file.fd, &snapshot.ring, HEAD_SIZE, snapshot.offset);
}

/* Returns the spool's descriptor, or -1 when there is nothing more to do. */
static int copy_changed_rings(void)
{
    for (size_t index = 0;; index++) {
        struct session_lock lock = session_lock();
        int fd = local.file.fd >= 0 && spool_writer_is_intact(remote) ? remote->file.fd : -1;

        has_thread = fd >= 0;
        pthread_mutex_lock(&snapshot_mutex);
        while (fd >= 0 && index < rings.count && !take_snapshot(index, false))
            index++;
        bool is_done = fd < 0 || index >= rings.count;
        session_unlock(lock);
        if (!is_done && !write_snapshot())
            snapshot.failures++;
        pthread_mutex_unlock(&snapshot_mutex);
        if (is_done)
            return fd;
    }
}

/* Other hosts see only what was flushed. */
static void *keep_copying(void *unused)
{
    for (int fd; sleep(1), (fd = copy_changed_rings()) >= 0;)
        fdatasync(fd);
    return unused;
}

static bool start_thread(void)
{
    pthread_t thread;

    errno = own_thread_start(&thread, keep_copying, NULL);
    if (errno)
        return false;
    pthread_detach(thread);
    return true;
}

static bool create_in(const char *folder)
{
    static char path[PATH_MAX];

    if (!path_format(path, "%s/rankweave-%d-%" PRIx64 ".rings", folder, (int)getpid(),
                     clock_monotonic_ns()) ||
        !spool_writer_create(&local, path, true))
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
    return ring && ARRAY_PUSH(rings,
                              (struct mirrored_ring){.ring = ring, .spool_offset = spool_offset})
               ? ring
               : NULL;
}

bool mirror_finish(void)
{
    if (local.file.fd < 0)
        return true;
    pthread_mutex_lock(&snapshot_mutex);
    bool is_copied = spool_writer_is_intact(remote);
    for (size_t i = 0; is_copied && i < rings.count; i++)
        is_copied = !take_snapshot(i, true) || write_snapshot();
    pthread_mutex_unlock(&snapshot_mutex);
    int cause = errno;
    if (is_copied)
        spool_writer_delete(&local, 0);
    else
        spool_writer_abandon(&local);
    errno = cause;
    return is_copied;
}

void mirror_abandon(void)
{
    spool_writer_abandon(&local);
    memset(&rings, 0, sizeof rings);
    has_thread = false;
    snapshot_mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
