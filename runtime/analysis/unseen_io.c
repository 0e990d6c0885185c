#include "analysis/unseen_io.h"

#include <string.h>

/* Of the time: as much as makes recorded I/O a finding. */
#define NOTABLE_SHARE 0.25
/* What a byte may cost: 100 MB/s at all, and a millisecond for each page that is synced. */
#define NS_PER_MOVED_BYTE 10.0
#define NS_PER_STORED_BYTE 250.0

static double ratio(double part, double whole)
{
    return whole > 0 ? MAX(MIN(part / whole, 1), 0) : 0;
}

/* Time without a CPU says nothing of what a rank does, and is left out. */
static double share_of_rank(const struct kernel_counts *kernel, double time_ns)
{
    return ratio(time_ns, (double)(kernel->running_ns + kernel->blocked_ns));
}

/* The kernel counts MPI's own reads and writes too: on files, and on sockets between hosts. */
static double bytes_of_mpi(const struct analysis *analysis)
{
    const struct blame *blame = &analysis->blame;
    double bytes = analysis->totals.explained.file_bytes;
    bool has_several_hosts = false;

    for (size_t i = 1; i < blame->rank_count; i++)
        has_several_hosts |= strcmp(blame->identities[i].host, blame->identities->host) != 0;
    for (size_t i = 0; has_several_hosts && i < analysis->totals.pairs.count; i++)
        bytes += 2 * (double)analysis->totals.pairs.items[i].bytes;
    return bytes;
}

/* The parts of the kernel's counts, over all ranks, that no recorded call accounts for. */
struct unexplained {
    double of_blocked, of_moved, of_stored;
};

static struct unexplained unexplained_in(const struct analysis *analysis)
{
    const struct blame *blame = &analysis->blame;
    const struct explained *explained = &analysis->totals.explained;
    double blocked_ns = 0, moved = 0, stored = 0;

    for (size_t i = 0; i < blame->rank_count; i++) {
        const struct kernel_counts *kernel = &blame->identities[i].kernel;

        blocked_ns += share_of_rank(kernel, (double)kernel->blocked_ns) * (double)blame->elapsed_ns;
        moved += (double)MAX(kernel->moved_bytes, 0);
        stored += (double)kernel->stored_bytes;
    }
    /* A rank that shares a file's pages with others may be charged for far more than it wrote. */
    double of_moved = 1 - ratio(bytes_of_mpi(analysis), moved);
    double of_stored =
        explained->file_bytes > 0 ? MIN(of_moved, ratio(of_moved * moved, stored)) : 1;

    return (struct unexplained){1 - ratio(explained->blocked_ns, blocked_ns), of_moved, of_stored};
}

struct unseen_io unseen_io_of(const struct analysis *analysis)
{
    const struct blame *blame = &analysis->blame;
    struct unseen_io unseen = {.bytes = UNKNOWN};

    if (!blame->is_of_mpi)
        return unseen;
    struct unexplained left = unexplained_in(analysis);
    double bytes = 0;

    for (size_t i = 0; i < blame->rank_count; i++) {
        const struct rank_identity *identity = &blame->identities[i];
        const struct kernel_counts *kernel = &identity->kernel;
        double outside =
            ratio((double)blame->ranks[i].compute_ns, (double)account_total_ns(&blame->ranks[i]));
        double blocked_ns = left.of_blocked * (double)kernel->blocked_ns;
        double moved = left.of_moved * (double)kernel->moved_bytes;
        double most_ns = moved * NS_PER_MOVED_BYTE +
                         left.of_stored * (double)kernel->stored_bytes * NS_PER_STORED_BYTE;
        double share = MIN(
            outside, share_of_rank(kernel, MIN(blocked_ns + (double)kernel->system_ns, most_ns)));

        unseen.blocked_share +=
            MIN(outside, share_of_rank(kernel, blocked_ns)) / (double)blame->rank_count;
        if (identity->records_io || kernel->moved_bytes == UNKNOWN)
            continue;
        bytes += moved;
        unseen.bytes = (int64_t)MIN(bytes, 0x1p62);
        unseen.share += share / (double)blame->rank_count;
        if (share > unseen.worst_share) {
            unseen.worst_share = share;
            unseen.worst_rank = identity->rank;
        }
    }
    unseen.is_of_one_rank = unseen.worst_share > 0.9 * unseen.share * (double)blame->rank_count;
    unseen.may_bound_run = unseen.share >= NOTABLE_SHARE;
    unseen.may_bound_a_rank = unseen.worst_share >= NOTABLE_SHARE;
    return unseen;
}
