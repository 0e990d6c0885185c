#include "input/spool_runs.h"

#include "base/wording.h"

#include <string.h>
#include <unistd.h>

/* In Unix time, which is all that different hosts share. */
struct life {
    struct input_rank *spool;
    const struct process *process;
    int64_t start_ns, end_ns;
    enum {
        RUN_UNKNOWN,
        RUN_EARLIER,
        RUN_NEWEST
    } run;
};

static int64_t wall_ns_at(const struct calibration *calibration, uint64_t ticks)
{
    int64_t local_ns = calibrated_ns(&(struct calibration){.last_ticks = calibration->last_ticks},
                                     calibration_ns_per_tick(calibration), ticks);

    return (int64_t)((uint64_t)calibration->wall_ns + (uint64_t)local_ns);
}

static struct life life_of(struct input_rank *spool)
{
    const struct process *process = &spool->reader->process;
    const struct calibration *calibration = &process->newest_calibration;
    bool is_running = process->is_alive && !process->finished;

    return (struct life){
        spool, process, wall_ns_at(calibration, process->first_ticks ?: calibration->first_ticks),
        is_running ? INT64_MAX
                   : wall_ns_at(calibration, MAX(process->last_ticks, calibration->last_ticks)),
        RUN_UNKNOWN};
}

static int compare_lives(const void *left, const void *right)
{
    const struct life *a = left, *b = right;

    return COMPARE(a->process->rank, b->process->rank) ?: COMPARE(a->start_ns, b->start_ns);
}

/* The processes of a family are one run, unless each has started MPI anew. */
static bool is_of_another_start(const struct process *a, const struct process *b)
{
    return strcmp(a->family, b->family) != 0 || (a->comms.count && b->comms.count);
}

/* A rank was run again if all its processes had ended when another start of it came. Returns the
 * index of the last such start among the lives of one rank, or 0. */
static size_t last_restart(const struct life *lives, size_t count)
{
    const struct process *head = lives->process;
    int64_t end_ns = lives->end_ns;
    size_t restart = 0;

    for (size_t i = 1; i < count; i++) {
        if (end_ns <= lives[i].start_ns && is_of_another_start(head, lives[i].process))
            head = lives[restart = i].process;
        else if (lives[i].process->comms.count)
            head = lives[i].process;
        end_ns = MAX(end_ns, lives[i].end_ns);
    }
    return restart;
}

/* A rank that ran only once may be of either run, as when the earlier one was larger. */
static void tell_runs_apart(struct life *lives, size_t count)
{
    int64_t earlier_end_ns = INT64_MIN, newest_start_ns = INT64_MAX;

    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && lives[end].process->rank == lives[first].process->rank)
            end++;
        size_t restart = first + last_restart(lives + first, end - first);
        for (size_t i = first; restart > first && i < end; i++) {
            lives[i].run = i < restart ? RUN_EARLIER : RUN_NEWEST;
            if (i < restart)
                earlier_end_ns = MAX(earlier_end_ns, lives[i].end_ns);
            else
                newest_start_ns = MIN(newest_start_ns, lives[i].start_ns);
        }
    }
    /* It goes with the run that it is nearer to. */
    int64_t border_ns = earlier_end_ns / 2 + newest_start_ns / 2;
    for (size_t i = 0; newest_start_ns != INT64_MAX && i < count; i++)
        if (lives[i].run == RUN_UNKNOWN && lives[i].start_ns < border_ns &&
            lives[i].end_ns < MAX(border_ns, newest_start_ns))
            lives[i].run = RUN_EARLIER;
}

bool keep_newest_run(struct inputs *set)
{
    size_t count = set->ranks.count, kept = 0;
    struct life *lives = calloc(count, sizeof *lives);

    if (!lives)
        return false;
    for (size_t i = 0; i < count; i++)
        lives[i] = life_of(&set->ranks.items[i]);
    qsort(lives, count, sizeof *lives, compare_lives);
    tell_runs_apart(lives, count);
    for (size_t i = 0; i < count; i++) {
        struct input_rank *spool = lives[i].spool;

        if (lives[i].run == RUN_EARLIER) {
            spool->reader->close(spool->reader);
            spool->reader = NULL;
            close(spool->fd);
        }
    }
    free(lives);
    for (size_t i = 0; i < count; i++)
        if (set->ranks.items[i].reader)
            set->ranks.items[kept++] = set->ranks.items[i];
    set->ranks.count = kept;
    if (kept < count && !set->is_quiet)
        notice("the folder holds several runs; taking the newest, and leaving out %s. To read an "
               "earlier run, name its files",
               counted(count - kept, "spool").text);
    return true;
}
