#include "sources/nccl/work_count.h"

#include "base/compiler.h"
#include "base/notice.h"

#include <errno.h>
#include <time.h>

enum {
    PAUSE_NS = 1000000,
    PAUSE_LIMIT = 2000
};

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELAXED)

static __thread struct {
    struct work_count *count;
    int32_t calls;
} posting;

/* Version 4 tells of no calls. Where the version is unknown, only the times can show a slip. */
struct work_count work_count_start(const struct nccl_host *host, bool speaks)
{
    bool may_miscount = host->interface > 4 && host->miscounts_work;

    return (struct work_count){.can_fall_behind = may_miscount && host->version,
                               .can_get_ahead = may_miscount,
                               .speaks = speaks};
}

/* While a graph runs, NCCL posts a direct call later, from a callback. If a capture has begun by
 * then, it counts that call twice. A call that has no operation is never posted, so after one
 * wait in vain we wait no more. */
static void wait_for_direct_calls(struct work_count *count)
{
    int saved_errno = errno;

    for (int pauses = 0; LOAD(count->unposted_calls) > 0 && LOAD(count->can_get_ahead); pauses++) {
        if (pauses == PAUSE_LIMIT) {
            STORE(count->can_get_ahead, false);
            notice("NCCL captures a graph before earlier calls have run, which may hang "
                   "ncclCommDestroy. Synchronise before a capture, or drop --gpu-times always");
        }
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
    }
    errno = saved_errno;
}

void work_count_note_call(struct work_count *count, bool is_captured)
{
    if (is_captured && mask_has_times()) {
        mask_note_capture();
        wait_for_direct_calls(count);
    } else if (!is_captured && mask_has_seen_capture()) {
        __atomic_fetch_add(&count->unposted_calls, 1, __ATOMIC_RELAXED);
    }
    STORE(count->last_call_was_direct, !is_captured);
}

static void fall_behind(struct work_count *count, const char *reason, const char *remedy)
{
    if (LOAD(count->has_fallen_behind) || !mask_has_times())
        return;
    STORE(count->has_fallen_behind, true);
    explain_missing_times(reason, remedy, count->speaks);
}

void work_count_note_hidden_broadcast(struct work_count *count)
{
    fall_behind(count, "NCCL mistimes a communicator after a broadcast",
                "Set " NCCL_ALLGATHERV_VARIABLE "=0 on all ranks, traced or not");
}

bool work_count_note_operation(struct work_count *count, bool is_replay, bool is_to_itself)
{
    if (UNLIKELY(LOAD(count->unposted_calls) > 0) && !is_replay) {
        posting.calls = posting.count == count ? posting.calls + 1 : 1;
        posting.count = count;
    }
    if (count->can_fall_behind && is_to_itself)
        fall_behind(count,
                    "NCCL mistimes a communicator after an all-to-all, or any message to oneself",
                    "Give those a communicator of their own, or use NCCL 2.31.2");
    if (count->can_fall_behind && is_replay && LOAD(count->last_call_was_direct))
        fall_behind(count, "NCCL mistimes a communicator that mixes graphs with direct calls",
                    "Give the graphs a communicator of their own, or use NCCL 2.31.2");
    return !LOAD(count->has_fallen_behind);
}

void work_count_note_stop(void)
{
    if (LIKELY(!mask_has_seen_capture()) || !posting.count)
        return;
    __atomic_fetch_sub(&posting.count->unposted_calls, posting.calls, __ATOMIC_RELAXED);
    posting.count = NULL;
}
