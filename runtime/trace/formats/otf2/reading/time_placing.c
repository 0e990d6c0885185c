#include "trace/formats/otf2/reading/time_placing.h"

#include "base/wording.h"
#include "trace/formats/otf2/reading/clock_solving.h"

#include <string.h>

enum {
    /* Where an effect precedes its cause by no more than this, the pipeline just moves it. */
    TOLERATED_CONTRADICTION_NS = 20000,
    /* Members leave a collective about this far apart. */
    LEAST_ERROR_NS = 20000
};

/* More than real clocks have, so the rest of a difference is noise. */
#define LARGEST_DRIFT 1e-4

enum run_end {
    AT_START,
    AT_END,
    RUN_ENDS
};

struct placing {
    read_rank_list *ranks;
    size_t world_size;
    clock_sample_list samples[RUN_ENDS];
    struct solved_clock *clocks[RUN_ENDS];
};

#define FOR_EACH_READ_RANK(list, name) \
    for (struct read_rank *name = (list)->items; name < (list)->items + (list)->count; name++)

static struct process *process_of(struct read_rank *rank)
{
    return &rank->translated.reader.process;
}

static bool has_events(const struct read_rank *rank)
{
    return rank->findings.first_ns <= rank->findings.last_ns;
}

static void gather_samples(struct placing *placing, enum run_end end)
{
    struct solved_clock *clocks = placing->clocks[end] =
        need_bytes(placing->world_size * sizeof *clocks);

    for (size_t rank = 0; rank < placing->world_size; rank++)
        clocks[rank].mpi_ns = INT64_MAX;
    FOR_EACH_READ_RANK(placing->ranks, rank)
    {
        const struct clock_samples *own = &rank->findings.clock_samples;
        const clock_sample_list *list = end == AT_START ? &own->first : &own->last;

        if (has_events(rank))
            clocks[process_of(rank)->rank] =
                (struct solved_clock){rank->findings.mpi_ns, .end_ns = rank->findings.last_ns};
        for (size_t i = 0; i < list->count; i++)
            need_memory(ARRAY_PUSH(placing->samples[end], list->items[i]));
    }
}

static int64_t least_delay_of(struct placing *placing)
{
    int64_t first_ns = least_delay_ns(&placing->samples[AT_START], placing->clocks[AT_START]);
    int64_t last_ns = least_delay_ns(&placing->samples[AT_END], placing->clocks[AT_END]);

    return MIN(first_ns, last_ns);
}

static int64_t middle_of(const clock_sample_list *samples)
{
    double sum_ns = 0;

    for (size_t i = 0; i < samples->count; i++)
        sum_ns += (double)samples->items[i].end_ns;
    return samples->count ? (int64_t)(sum_ns / (double)samples->count) : 0;
}

/* Draws a line through each rank's offsets at both ends. Returns the error, or UNKNOWN. */
static int64_t align_by_communication(struct placing *placing)
{
    int32_t root = UNKNOWN;
    bool are_all_tied = true;

    for (enum run_end end = 0; end < RUN_ENDS; end++)
        solve_clocks(&placing->samples[end], placing->clocks[end], placing->world_size);
    FOR_EACH_READ_RANK(placing->ranks, rank)
    {
        const struct solved_clock *first = &placing->clocks[AT_START][process_of(rank)->rank];
        const struct solved_clock *last = &placing->clocks[AT_END][process_of(rank)->rank];
        const struct clock_samples *samples = &rank->findings.clock_samples;
        int64_t first_ns = middle_of(&samples->first),
                span_ns = middle_of(&samples->last) - first_ns;
        double drift = first->root == last->root && span_ns > 0
                           ? (double)(last->offset_ns - first->offset_ns) / (double)span_ns
                           : 0;

        if (!has_events(rank))
            continue;
        root = root == UNKNOWN ? first->root : root;
        are_all_tied &= first->root == root;
        rank->translated.correction = (struct time_correction){
            first_ns, first->offset_ns, MAX(MIN(drift, LARGEST_DRIFT), -LARGEST_DRIFT)};
    }
    int64_t delay_ns = least_delay_of(placing);

    return are_all_tied ? MAX(-delay_ns, LEAST_ERROR_NS) : UNKNOWN;
}

static bool has_several_hosts(const read_rank_list *ranks)
{
    FOR_EACH_READ_RANK(ranks, rank)
    if (strcmp(process_of(rank)->host, process_of(ranks->items)->host) != 0)
        return true;
    return false;
}

static void check_clocks(const struct archive_definitions *definitions, read_rank_list *ranks,
                         bool keeps_times)
{
    struct placing placing = {ranks, .world_size = (size_t)process_of(ranks->items)->world_size};

    for (enum run_end end = 0; end < RUN_ENDS; end++)
        gather_samples(&placing, end);
    int64_t delay_ns = least_delay_of(&placing);
    /* Each process of EZTrace's counts from its own start. */
    bool are_wrong = definitions->is_of_eztrace || delay_ns < -TOLERATED_CONTRADICTION_NS;
    bool has_several_clocks =
        ranks->count > 1 && (are_wrong || delay_ns < 0 || has_several_hosts(ranks));
    int64_t error_ns = are_wrong || delay_ns == INT64_MAX
                           ? UNKNOWN
                           : MIN(llabs(delay_ns), TOLERATED_CONTRADICTION_NS);

    if (are_wrong && !keeps_times && !definitions->is_of_eztrace)
        notice("%s: by its times, an effect comes %s before its cause; aligning the ranks by their "
               "communication, which --align none prevents",
               definitions->paths.anchor, duration((uint64_t)-delay_ns).text);
    if (are_wrong && !keeps_times)
        error_ns = align_by_communication(&placing);
    FOR_EACH_READ_RANK(ranks, rank)
    {
        process_of(rank)->outcome.has_several_clocks = has_several_clocks;
        process_of(rank)->outcome.clock_error_ns = has_several_clocks ? error_ns : 0;
    }
    for (enum run_end end = 0; end < RUN_ENDS; end++) {
        ARRAY_FREE(placing.samples[end]);
        free(placing.clocks[end]);
    }
}

/* The pipeline takes a rank's extent in ticks, of which 0 is none. Ours are 1 ns ahead of the time.
 */
static void state_extent(const struct archive_definitions *definitions, struct read_rank *rank,
                         int64_t zero_ns)
{
    struct process *process = process_of(rank);
    struct time_correction *correction = &rank->translated.correction;

    correction->offset_ns -= zero_ns;
    process->has_aligned_times = true;
    process->clock_id = (uint64_t)process->rank;
    process->clock_owner = process->rank;
    strcpy(process->clock_name, "otf2");
    process->calibration = (struct calibration){.last_ticks = 1};
    if (definitions->unix_time_ns)
        process->calibration.wall_ns = (int64_t)definitions->unix_time_ns + zero_ns;
    if (has_events(rank)) {
        process->first_ticks = (uint64_t)corrected_ns(correction, rank->findings.first_ns) + 1;
        process->last_ticks = (uint64_t)corrected_ns(correction, rank->findings.last_ns) + 1;
    }
    if (!definitions->is_ours)
        return;
    process->first_ticks = 1;
    process->last_ticks =
        MAX(process->last_ticks, MIN(definitions->length_ticks, UINT64_C(1) << 60));
    if (process->outcome.stopped_ns > 0)
        process->stop_ticks = (uint64_t)process->outcome.stopped_ns + 1;
}

void place_ranks_in_time(const struct archive_definitions *definitions, read_rank_list *ranks,
                         bool keeps_times)
{
    /* A piece of ours keeps the time 0 of its run. */
    int64_t zero_ns = definitions->is_ours ? 0 : INT64_MAX;

    if (!definitions->is_ours)
        check_clocks(definitions, ranks, keeps_times);
    FOR_EACH_READ_RANK(ranks, rank)
    if (has_events(rank))
        zero_ns = MIN(zero_ns, corrected_ns(&rank->translated.correction, rank->findings.first_ns));
    FOR_EACH_READ_RANK(ranks, rank)
    {
        state_extent(definitions, rank, zero_ns == INT64_MAX ? 0 : zero_ns);
        clock_samples_free(&rank->findings.clock_samples);
    }
}
