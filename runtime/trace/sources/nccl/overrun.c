#include "trace/sources/nccl/overrun.h"

#include "base/binary_search.h"
#include "base/notice.h"
#include "trace/sources/nccl/gpu_clock.h"

enum {
    CHANNEL_LIMIT = 256,
    /* With fewer operations enqueued after it, a time is not overwritten: the GPU's timer was set
     * back. It is less than 64 since NCCL may tell of an operation after its start. */
    LEAST_BACKLOG = 32
};

static int32_t distance(uint32_t from_serial, uint32_t to_serial)
{
    return (int32_t)(to_serial - from_serial);
}

void overruns_note_enqueued(struct overruns *overruns, uint32_t serial)
{
    overruns->newest_enqueued = serial;
}

/* If this happened after the previous report, the thread has either waited for it or been held up.
 * So only the last such report but one shows that it kept up. */
void overruns_note_report(struct overruns *overruns, int64_t happened_ns, int64_t heard_ns)
{
    if (happened_ns > overruns->heard_ns) {
        overruns->kept_up_ns = overruns->waited_ns;
        overruns->waited_ns = heard_ns;
    }
    overruns->heard_ns = heard_ns;
}

static bool add_overrun(struct overruns *overruns, uint32_t last_serial)
{
    struct overrun added = {overruns->kept_up_ns, last_serial};

    if (overruns->found.count) {
        const struct overrun *last = &overruns->found.items[overruns->found.count - 1];

        if (distance(last->last_serial, last_serial) <= 0)
            return true;
        overruns->found.count -= last->from_ns == added.from_ns;
    }
    return ARRAY_PUSH(overruns->found, added);
}

bool overruns_check_start(struct overruns *overruns, const struct nccl_channel_record *start)
{
    if (!start->channel || start->channel > CHANNEL_LIMIT || !is_gpu_time(start->gpu_ns))
        return true;
    if (!ARRAY_EXTEND(overruns->last_starts, start->channel))
        return false;
    struct nccl_channel_record previous = overruns->last_starts.items[start->channel - 1];

    overruns->last_starts.items[start->channel - 1] = *start;
    if (!previous.channel || previous.id.serial == start->id.serial)
        return true;
    /* A channel's sends and its receives are reported apart, so either may be heard first. */
    bool is_in_turn = distance(previous.id.serial, start->id.serial) > 0;
    const struct nccl_channel_record *early = is_in_turn ? &previous : start;
    const struct nccl_channel_record *late = is_in_turn ? start : &previous;

    return early->gpu_ns <= late->gpu_ns ||
           distance(early->id.serial, overruns->newest_enqueued) < LEAST_BACKLOG ||
           add_overrun(overruns, early->id.serial);
}

static bool begins_by(const void *found, size_t index, int64_t heard_ns)
{
    return ((const struct overrun *)found)[index].from_ns <= heard_ns;
}

bool overruns_affect(const struct overruns *overruns, uint32_t serial, int64_t heard_ns)
{
    size_t begun =
        lower_bound(overruns->found.items, 0, overruns->found.count, heard_ns, begins_by);

    return begun && distance(serial, overruns->found.items[begun - 1].last_serial) >= 0;
}

void overruns_warn(const struct overruns *overruns)
{
    static bool was_told;

    if (overruns->found.count && !__atomic_exchange_n(&was_told, true, __ATOMIC_RELAXED))
        notice("NCCL's proxy thread fell so far behind that the GPU had overwritten the times of "
               "some operations, so these are marked enqueue_only. Leave that thread a free CPU");
}

void overruns_free(struct overruns *overruns)
{
    ARRAY_FREE(overruns->found);
    ARRAY_FREE(overruns->last_starts);
}
