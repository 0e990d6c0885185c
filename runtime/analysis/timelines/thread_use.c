#include "analysis/timelines/thread_use.h"

#include <string.h>

/* Other threads are busy if they have this share of one CPU, and more time than a pool spins for
 * when it starts. */
#define BUSY_SHARE 0.2
#define LEAST_BUSY_NS 1e8

static bool is_fact(const struct details *facts, const char *key, const char *value)
{
    return strcmp(details_text(facts, key) ?: "", value) == 0;
}

static bool has_unseen_threads(const struct process *process, bool is_sampled)
{
    const struct details *facts = details_in(&process->facts);
    double span_ns = (double)details_integer(facts, "running_ns", 0) +
                     (double)details_integer(facts, "preempted_ns", 0) +
                     (double)details_integer(facts, "blocked_ns", 0);
    double recorded = -1; /* beside the leading thread */

    for (size_t i = 0; i < process->threads.count; i++) {
        const struct thread *thread = &process->threads.items[i];

        recorded += thread->role == TRACK_ROLE_PROGRAM && thread->kind == TRACK_THREAD &&
                    !thread->subprocess;
    }
    double running_ns = (double)details_integer(facts, "other_threads_ns", 0);
    double least_ns = MAX(BUSY_SHARE * span_ns, LEAST_BUSY_NS);

    /* Neither samples nor the threads' own spans tell OpenMP's waiting from work. */
    if (is_fact(facts, "openmp", "loaded"))
        return running_ns > least_ns || details_integer(facts, "active_threads", 0) > 0;
    return !is_sampled && running_ns - MAX(recorded, 0) * span_ns > least_ns;
}

struct thread_use thread_use_of(const struct process *process)
{
    const struct details *facts = details_in(&process->facts);
    struct thread_use use = {.has_untraced_openmp = is_fact(facts, "openmp", "loaded"),
                             .has_traced_openmp = is_fact(facts, "openmp", "traced"),
                             .has_regions = process_calls(process, LIBRARY_OPENMP),
                             .others_running_ns =
                                 MAX(details_integer(facts, "other_threads_ns", 0), 0)};

    for (size_t i = 0; i < process->threads.count; i++)
        use.has_samples |= process->threads.items[i].role == TRACK_ROLE_SAMPLES;
    use.are_unseen = !use.has_regions && has_unseen_threads(process, use.has_samples);
    return use;
}
