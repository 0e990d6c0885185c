#include "record/allowance.h"

#include "base/local_ranks.h"
#include "record/family.h"
#include "spool/format/family_format.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    DISK_BLOCK_SIZE = 4096,
    LEAST_LIMIT = 128 << 10,            /* any spool needs room for a ring */
    FOLDERS_SIZE = 4 * DISK_BLOCK_SIZE, /* the two folders, the roster and the ledger */
    LEAST_HEAD_START = 96 << 10,
    LARGEST_STEP = 16 << 20,
    LEAST_FREE_INODES = 100,
    ASSUMED_RANKS = 16, /* if the launcher gives a rank, but no size */
    LOCK_ATTEMPTS = 200
};

static const struct identity *owner;
static struct spool_writer *writer;
static bool is_shared_by_hosts;
static long ranks_on_host;
/* The leader's first bytes, its head start, are set aside and not counted in the ledger, so a small
 * rank without children never makes that file. */
static uint64_t granted, head_start, in_ledger;
static uint64_t last_ceiling;

void allowance_start(const struct identity *identity, struct spool_writer *spool, bool on_network)
{
    owner = identity;
    writer = spool;
    is_shared_by_hosts = on_network;
    ranks_on_host = local_rank_count() ?: LONG_MAX;
    granted = head_start = in_ledger = last_ceiling = 0;
}

/* The default gives way to a flight recorder that is asked to keep more. */
static uint64_t rank_limit(void)
{
    const struct settings *settings = &owner->settings;

    return MAX(settings->spool_limit_bytes, settings->spool_limit_bytes == DEFAULT_SPOOL_LIMIT
                                                ? 3 * settings->keep_last_bytes
                                                : LEAST_LIMIT) -
           FOLDERS_SIZE;
}

static long ranks_on_disk(void)
{
    const struct launcher *launcher = &owner->launcher;
    long ranks = launcher->rank < 0 ? 1 : launcher->world_size ?: MAX(launcher->rank + 1, ASSUMED_RANKS);

    return is_shared_by_hosts ? ranks : MIN(ranks, ranks_on_host);
}

/* Some file systems state no size, and some no count of inodes. */
static uint64_t rank_share(void)
{
    struct statvfs disk;

    if (owner->settings.spool_share_percent <= 0 || !spool_writer_is_intact(writer) ||
        fstatvfs(writer->file.fd, &disk) != 0 || !disk.f_blocks)
        return UINT64_MAX;
    if (disk.f_files && disk.f_favail < LEAST_FREE_INODES)
        return 0;
    return (uint64_t)((double)disk.f_bavail * (double)disk.f_frsize *
                      owner->settings.spool_share_percent / 100 / (double)ranks_on_disk());
}

bool allowance_disk_could_hold(uint64_t size)
{
    return size <= rank_share();
}

/* Returns -1, and leaves the ledger empty, if there is none. A process that a debugger has stopped
 * must not stop the others, so we go on without the lock in the end. */
static int open_ledger(struct ledger *ledger, bool may_create)
{
    static char path[PATH_MAX];
    int fd = -1;

    *ledger = (struct ledger){0};
    if (!*family_roster_path() || !path_format(path, "%s" LEDGER_ENDING, family_roster_path()))
        return -1;
    /* A child that outlives the trace must not bring the folder back. */
    if ((fd = open(path, O_RDWR | O_CLOEXEC)) < 0 && may_create && !writer->is_deleted &&
        (fd = file_create(path)) < 0)
        fd = open(path, O_RDWR | O_CLOEXEC);
    for (int attempt = 0; fd >= 0 && attempt < LOCK_ATTEMPTS && !file_lock_byte(fd, 0, F_WRLCK) &&
                          (errno == EAGAIN || errno == EACCES);
         attempt++)
        usleep(1000);
    if (fd >= 0 && file_read(fd, ledger, sizeof *ledger, 0) != sizeof *ledger)
        *ledger = (struct ledger){0};
    return fd;
}

static void close_ledger(int fd, const struct ledger *ledger)
{
    if (fd < 0)
        return;
    IGNORE(file_write(fd, ledger, sizeof *ledger, 0));
    /* Closing is not enough if another thread has forked meanwhile. */
    IGNORE(file_lock_byte(fd, 0, F_UNLCK));
    close(fd);
}

static void enter_in_ledger(struct ledger *ledger, uint64_t size)
{
    uint64_t counted = size - (owner->leads_family ? MIN(size, head_start) : 0);

    ledger->granted_bytes = ledger->granted_bytes - MIN(ledger->granted_bytes, in_ledger) + counted;
    in_ledger = counted;
    granted = size;
}

static uint64_t in_whole_blocks(uint64_t size)
{
    return size + -size % DISK_BLOCK_SIZE;
}

bool allowance_covers(uint64_t size)
{
    if (size <= granted)
        return true;
    uint64_t limit = rank_limit(), share = rank_share(), ceiling = MIN(limit, share), others = 0;
    uint64_t wanted = in_whole_blocks(MAX(size, granted + MIN(granted / 4, LARGEST_STEP)));
    struct ledger ledger = {0};
    int fd = -1;

    if (!head_start)
        head_start = MAX(MIN(ceiling / 4, LARGEST_STEP), LEAST_HEAD_START);
    if (owner->leads_family && size <= head_start) {
        wanted = MIN(wanted, head_start);
    } else {
        fd = open_ledger(&ledger, true);
        others = ledger.granted_bytes - MIN(ledger.granted_bytes, in_ledger) +
                 (owner->leads_family ? 0 : head_start);
    }
    bool is_covered = others + size <= ceiling;
    last_ceiling = ceiling - MIN(others, ceiling);
    if (is_covered)
        enter_in_ledger(&ledger, MIN(wanted, ceiling - others));
    close_ledger(fd, &ledger);
    if (!is_covered)
        errno = limit <= share ? OVER_LIMIT : OVER_SHARE;
    return is_covered;
}

uint64_t allowance_ceiling(void)
{
    return MAX(last_ceiling, granted);
}

uint64_t allowance_granted(void)
{
    return granted;
}

void allowance_shrink(uint64_t size)
{
    struct ledger ledger;

    if (!in_ledger || in_whole_blocks(size) >= granted)
        return;
    int fd = open_ledger(&ledger, false);
    enter_in_ledger(&ledger, in_whole_blocks(size));
    close_ledger(fd, &ledger);
}

bool allowance_note_refusal(bool has_spool)
{
    struct ledger ledger;

    if (owner->leads_family)
        return true;
    int cause = errno, fd = open_ledger(&ledger, !has_spool);
    ledger.refusals++;
    ledger.unrecorded += !has_spool;
    close_ledger(fd, &ledger);
    errno = cause;
    return has_spool ? ledger.refusals == 1 : ledger.unrecorded == 1;
}

uint64_t allowance_take_unrecorded(void)
{
    struct ledger ledger;
    int fd = open_ledger(&ledger, false);
    uint64_t count = ledger.unrecorded;

    ledger.unrecorded = 0;
    close_ledger(fd, &ledger);
    return count;
}
