#include "sources/nccl/mask.h"

#include "base/local_ranks.h"
#include "base/nccl_version.h"
#include "base/notice.h"
#include "record/session/session.h"
#include "sources/nccl/profiler_abi.h"
#include "trace/model/nccl_functions.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/statvfs.h>

enum {
    /* What NCCL allocates in /dev/shm for each member of a communicator, rounded up. */
    PROXY_POOL_SIZE = 40 << 20,
    USUAL_GPUS_ON_HOST = 8,
    UNTIMED_MASK = PROFILED_COLLECTIVE | PROFILED_TRANSFER
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int chosen_mask = -1; /* before the first communicator */
static int unused_comms;
static bool has_seen_capture;

struct nccl_host nccl_host_detect(int interface)
{
    const char *allgatherv = getenv(NCCL_ALLGATHERV_VARIABLE);
    int version = nccl_loaded_version();
    bool is_off = allgatherv && *allgatherv == '0' && !strtol(allgatherv, NULL, 0);
    bool has_allgatherv = version ? version >= NCCL_RELEASE(2, 29, 0) : interface > 4;

    return (struct nccl_host){interface, version, .hides_broadcasts = has_allgatherv && !is_off,
                              .miscounts_work = version < NCCL_RELEASE(2, 31, 2)};
}

/* Ray and DeepSpeed pass NCCL's variables on to remote workers, but not LD_PRELOAD. The recorder is
 * then loaded after us, only because we need it, and nothing will switch it on. */
static bool nothing_records(void)
{
    struct link_map *own = NULL, *recorder = NULL;
    Dl_info unused;

    if (RANKWEAVE_PRIVATE_IS_ON || !dladdr1(&mutex, &unused, (void **)&own, RTLD_DL_LINKMAP) ||
        !dladdr1(session_identity(), &unused, (void **)&recorder, RTLD_DL_LINKMAP))
        return false;
    while (recorder && recorder != own)
        recorder = recorder->l_prev;
    return recorder;
}

/* NCCL allocates a communicator's pool at its first operation, and crashes if that fails. All ranks
 * of the host do so at once, and the program should keep as much room again for itself. */
static bool has_room_for_pools(int members_on_host)
{
    static long ranks;
    long launched = local_rank_count();
    struct statvfs memory;

    /* One task of a launcher may start a worker for each GPU. */
    ranks = MAX(MAX(ranks, members_on_host), launched > 1 ? launched : USUAL_GPUS_ON_HOST);
    uint64_t needed = (uint64_t)PROXY_POOL_SIZE * (uint64_t)ranks *
                      (uint64_t)__atomic_load_n(&unused_comms, __ATOMIC_RELAXED);
    /* A graph keeps the mask that it was captured with. To mix timed and untimed work can hang
     * ncclCommDestroy, so after a capture only a real lack of room justifies it. */
    if (!mask_has_seen_capture())
        needed *= 2;
    /* A tmpfs with no limit has no blocks. */
    return statvfs("/dev/shm", &memory) == 0 &&
           (!memory.f_blocks || (uint64_t)memory.f_bavail * memory.f_frsize >= needed);
}

void explain_missing_times(const char *reason, const char *remedy, bool speaks)
{
    static bool was_told;
    rankweave_arg fact = rankweave_string(NCCL_NO_TIMES_KEY, reason);

    rankweave_set_metadata(&fact, 1);
    if (speaks && !__atomic_exchange_n(&was_told, true, __ATOMIC_RELAXED))
        notice("NCCL's operations get no GPU time, and are marked enqueue_only: %s. %s", reason,
               remedy);
}

/* NCCL reads the mask before it tells us that a call is captured, and a graph that mixes timed with
 * untimed work can hang too. So where it miscounts, it is too late to decline at the first capture.
 */
static bool may_ask_for_times(const struct nccl_host *host, int members_on_host, bool speaks)
{
    static struct settings settings;

    settings_from_environment(&settings, false);
    if (settings.gpu_times == GPU_TIMES_ALWAYS)
        return true;
    if (settings.gpu_times == GPU_TIMES_NEVER)
        explain_missing_times("--gpu-times is never", NULL, false);
    else if (host->interface == 4)
        explain_missing_times("timing them makes NCCL 2.27 fail in some all-to-alls",
                              "Use NCCL 2.31.2 or later, or --gpu-times always if the job has no "
                              "all-to-all or grouped sends",
                              speaks);
    else if (host->miscounts_work)
        explain_missing_times(
            host->version ? "timing them can hang ncclCommDestroy before NCCL 2.31.2"
                          : "NCCL does not tell its version, and before 2.31.2 timing them can "
                            "hang ncclCommDestroy",
            "Use that or a later one as a shared library, or --gpu-times always if the job "
            "captures no CUDA graph and all ranks have " NCCL_ALLGATHERV_VARIABLE "=0",
            speaks);
    else if (!has_room_for_pools(members_on_host))
        explain_missing_times("/dev/shm has too little room for NCCL to time them",
                              "Give it 80 MB for each GPU and communicator, as with Docker's "
                              "--shm-size, and 1 GB at least",
                              speaks);
    else
        return true;
    return false;
}

/* Once times are off they stay off, since NCCL 2.28 does not count the work that it does not time.
 */
bool mask_choose(int *mask, const struct nccl_host *host, int members_on_host, bool speaks)
{
    pthread_mutex_lock(&mutex);
    int chosen = chosen_mask;

    if (chosen < 0)
        chosen = nothing_records() ? 0 : UNTIMED_MASK | PROFILED_CHANNEL;
    __atomic_fetch_add(&unused_comms, 1, __ATOMIC_RELAXED);
    if (chosen & PROFILED_CHANNEL && !may_ask_for_times(host, members_on_host, speaks))
        chosen = UNTIMED_MASK;
    __atomic_store_n(&chosen_mask, chosen, __ATOMIC_RELAXED);
    __atomic_store_n(mask, chosen, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&mutex);
    return chosen;
}

bool mask_has_times(void)
{
    return __atomic_load_n(&chosen_mask, __ATOMIC_RELAXED) & PROFILED_CHANNEL;
}

void mask_note_comm_used(void)
{
    __atomic_fetch_sub(&unused_comms, 1, __ATOMIC_RELAXED);
}

void mask_note_capture(void)
{
    __atomic_store_n(&has_seen_capture, true, __ATOMIC_RELAXED);
}

bool mask_has_seen_capture(void)
{
    return __atomic_load_n(&has_seen_capture, __ATOMIC_RELAXED);
}
