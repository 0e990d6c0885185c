/* Topics about what a run is made of: ranks, threads and GPU streams. */
#include "query/topics.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define NO_THREADS                                                                                 \
    "no thread has recorded a span, a call or an instant; 'rankweave query scheduling' lists the " \
    "threads that were only sampled"
#define NO_STREAMS                                                                         \
    "the trace has no work on GPUs; 'rankweave run --gpu' records NCCL's operations, and " \
    "PyTorch's profiler records kernels"

enum {
    LOSSES_TEXT_SIZE = 64 * LOSS_KIND_COUNT
};

struct extent {
    int64_t count, first_ns, last_ns;
};

static void extend(struct extent *extent, const struct item *item)
{
    int64_t end_ns = item->start_ns + item->duration_ns;

    extent->first_ns = extent->count ? MIN(extent->first_ns, item->start_ns) : item->start_ns;
    extent->last_ns = extent->count ? MAX(extent->last_ns, end_ns) : end_ns;
    extent->count++;
}

static const unsigned counted_roles[] = {ROLE_ZONE,    ROLE_GPU_ZONE, ROLE_FRAME,
                                         ROLE_LOG,     ROLE_INSTANT,  ROLE_MESSAGE,
                                         ROLE_COUNTER, ROLE_MEMORY,   ROLE_LOCK_WAIT};

struct capture_row {
    struct group_row row;
    struct extent extent;
    int64_t counts[COUNT_OF(counted_roles)];
};

static void count_in_capture(struct answer *answer, const struct item *item)
{
    struct capture_row *capture = answer_row(answer, item, 0, NULL);

    if (!capture)
        return;
    extend(&capture->extent, item);
    for (size_t i = 0; i < COUNT_OF(counted_roles); i++)
        capture->counts[i] += (item->roles & counted_roles[i]) != 0;
}

static void add_rank_without_events(struct answer *answer)
{
    if (!(answer->groups.grouping & (BY_THREAD | BY_FRAME)))
        answer_row(answer, NULL, 0, NULL);
}

static struct cell fact_cell(const struct process *process, const char *key)
{
    return text_cell(details_text(details_in(&process->facts), key));
}

static struct cell time_fact_cell(const struct process *process, const char *key)
{
    int64_t ns = details_integer(details_in(&process->facts), key, UNKNOWN);

    return cell_if(ns >= 0, DURATION_CELL(ns));
}

/* An object of the kinds that it has. */
static struct cell losses_cell(const struct losses *losses, char text[LOSSES_TEXT_SIZE])
{
    int length = 0;

    for (enum loss_kind kind = 0; kind < LOSS_KIND_COUNT; kind++)
        if (losses->counts[kind])
            length +=
                snprintf(text + length, (size_t)(LOSSES_TEXT_SIZE - length), "%c\"%s\":%" PRIu64,
                         length ? ',' : '{', loss_name(kind), losses->counts[kind]);
    memcpy(text + length, "}", 2);
    return cell_if(length, (struct cell){CELL_JSON, .text = text});
}

static void write_capture(struct answer *answer, const struct group_row *row)
{
    const struct capture_row *capture = (const struct capture_row *)row;
    const struct extent *extent = &capture->extent;
    const struct process *process = row->rank->process;
    const struct rank_outcome *outcome = &process->outcome;
    struct losses losses = losses_of_final_rank(process);
    struct cell cells[COLUMN_LIMIT], *cell = cells;
    char losses_text[LOSSES_TEXT_SIZE];

    *cell++ = text_cell(process->id);
    *cell++ = text_cell(process->program);
    *cell++ = text_cell(process->name);
    *cell++ = cell_if(process->system_id, INTEGER_CELL(process->system_id));
    *cell++ = BOOL_CELL(process->finished);
    *cell++ = cell_if(extent->count, MOMENT_CELL(extent->first_ns));
    *cell++ = cell_if(extent->count, MOMENT_CELL(extent->last_ns));
    for (size_t i = 0; i < COUNT_OF(counted_roles); i++)
        *cell++ = INTEGER_CELL(capture->counts[i]);
    *cell++ = INTEGER_CELL((int64_t)losses.counts[LOSS_DROPPED_EVENTS]);
    *cell++ = cell_if(outcome->unix_time_ns, MOMENT_CELL(outcome->unix_time_ns));
    *cell++ = cell_if(outcome->clock_error_ns >= 0, DURATION_CELL(outcome->clock_error_ns));
    *cell++ = fact_cell(process, "affinity");
    *cell++ = time_fact_cell(process, "running_ns");
    *cell++ = time_fact_cell(process, "preempted_ns");
    *cell++ = time_fact_cell(process, "blocked_ns");
    *cell++ = fact_cell(process, "not_measured");
    *cell++ = fact_cell(process, "system");
    *cell++ = fact_cell(process, "command_line");
    *cell++ = answer_arguments(answer, details_in(&process->metadata));
    *cell++ = cell_if(losses.first_stop_ns, MOMENT_CELL(losses.first_stop_ns));
    *cell++ = losses_cell(&losses, losses_text);
    answer_write(answer, row, cells, (size_t)(cell - cells));
}

struct thread_row {
    struct group_row row;
    const struct thread *thread;
    struct extent extent;
    int64_t zones, busy_ns;
};

static void count_in_thread(struct answer *answer, const struct item *item)
{
    struct thread_row *row = *item->thread->name ? answer_row(answer, item, 0, NULL) : NULL;

    if (!row)
        return;
    row->thread = item->thread->source;
    extend(&row->extent, item);
    if (item->roles & (ROLE_ZONE | ROLE_GPU_ZONE)) {
        row->zones++;
        add_to(&row->busy_ns, item->self_ns);
    }
}

static void write_thread(struct answer *answer, const struct group_row *row)
{
    const struct thread_row *sums = (const struct thread_row *)row;
    const struct process *process = row->rank->process;
    const struct thread *thread = sums->thread;
    const struct subprocess *child =
        thread->subprocess ? &process->subprocesses.items[thread->subprocess - 1] : NULL;
    bool is_real = thread->kind == TRACK_THREAD;

    answer_write(answer, row,
                 CELLS(text_cell(!child           ? process->name
                                 : *child->labels ? child->labels
                                                  : child->name),
                       INTEGER_CELL(child ? child->system_id : process->system_id),
                       cell_if(is_real, INTEGER_CELL(thread->system_id)), INTEGER_CELL(sums->zones),
                       DURATION_CELL(sums->busy_ns), MOMENT_CELL(sums->extent.first_ns),
                       MOMENT_CELL(sums->extent.last_ns)));
}

#define THREAD_COLUMNS "process pid tid zones busy_ns first_ns last_ns"

const struct topic run_topics[] = {
    {"capture", "each rank's program, host and metadata, and how much it recorded",
     "id program name pid finished first_ns last_ns zones gpu_zones frames logs instants messages "
     "counter_samples memory_events lock_waits dropped unix_time_ns clock_error_ns affinity "
     "running_ns preempted_ns blocked_ns not_measured system command_line metadata stopped_ns "
     "losses",
     NULL, ROLE_ANY, .visit = count_in_capture, .row_size = sizeof(struct capture_row),
     .grouping = BY_RANK | BY_HOST, .write_row = write_capture,
     .end_rank = add_rank_without_events},
    {"threads", "each thread and named track, and how busy it was", THREAD_COLUMNS, NULL,
     ROLE_ANY & ~ROLE_COUNTER, .visit = count_in_thread, .row_size = sizeof(struct thread_row),
     .grouping = BY_RANK | BY_THREAD, .write_row = write_thread, .when_absent = NO_THREADS},
    {"gpu-contexts", "each stream of each GPU, and how busy it was", THREAD_COLUMNS, NULL,
     ROLE_GPU_WORK, .visit = count_in_thread, .row_size = sizeof(struct thread_row),
     .grouping = BY_RANK | BY_THREAD, .write_row = write_thread, .when_absent = NO_STREAMS},
    {0}};
