#include "report/unseen_threads.h"

#include "base/wording.h"
#include "query/distribution.h"
#include "trace/json_text/json_values.h"

#include <stdio.h>
#include <string.h>

/* Other threads are busy if they have this share of one CPU, and more time than a pool spins for
 * when it starts. */
#define BUSY_SHARE 0.2
#define LEAST_BUSY_NS 1e8

struct unseen {
    ARRAY(int32_t) ranks;
    int64_t running_ns;
    bool has_openmp, was_traced;
};

static bool is_fact(const struct details *facts, const char *key, const char *value)
{
    return strcmp(details_text(facts, key) ?: "", value) == 0;
}

static bool has_unseen_threads(const struct process *process)
{
    const struct details *facts = details_in(&process->facts);
    double span_ns = (double)details_integer(facts, "running_ns", 0) +
                     (double)details_integer(facts, "preempted_ns", 0) +
                     (double)details_integer(facts, "blocked_ns", 0);
    double recorded = -1; /* beside the leading thread */
    bool is_sampled = false;

    for (size_t i = 0; i < process->threads.count; i++) {
        const struct thread *thread = &process->threads.items[i];

        is_sampled |= thread->role == TRACK_ROLE_SAMPLES;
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

static json_t *describe(const struct unseen *unseen)
{
    const char *verb = unseen->ranks.count > 1 ? "have" : "has";
    struct text subject = ranks_named(unseen->ranks.items, unseen->ranks.count);
    json_t *ranks = json_array();
    char text[512];

    for (size_t i = 0; i < unseen->ranks.count; i++)
        ranks = with_item(ranks, json_integer(unseen->ranks.items[i]));
    if (unseen->has_openmp)
        snprintf(text, sizeof text,
                 "%s %s an OpenMP runtime, and threads that the trace does not follow; 'rankweave "
                 "run --openmp' shows whether they are idle",
                 subject.text, verb);
    else
        snprintf(text, sizeof text,
                 "%s %s busy threads that the trace does not show (%s on a CPU)%s; 'rankweave run "
                 "--sample 1000' shows what they do",
                 subject.text, verb, duration((uint64_t)unseen->running_ns).text,
                 unseen->was_traced ? ", and --openmp saw no parallel region there" : "");
    return json_pack("{so sI ss ss}", "ranks", ranks, "running_ns", (json_int_t)unseen->running_ns,
                     "option", unseen->has_openmp ? "--openmp" : "--sample", "text", text);
}

json_t *unseen_threads_of(const struct run *run)
{
    struct unseen unseen = {0};
    bool has_memory = true;

    for (size_t i = 0; has_memory && i < run->ranks.count; i++) {
        const struct process *process = run->ranks.items[i].process;
        const struct details *facts = details_in(&process->facts);

        if (!has_unseen_threads(process) || process_calls(process, LIBRARY_OPENMP))
            continue;
        has_memory = ARRAY_PUSH(unseen.ranks, process->rank);
        add_to(&unseen.running_ns, MAX(details_integer(facts, "other_threads_ns", 0), 0));
        unseen.has_openmp |= is_fact(facts, "openmp", "loaded");
        unseen.was_traced |= is_fact(facts, "openmp", "traced");
    }
    json_t *described = !has_memory ? NULL : unseen.ranks.count ? describe(&unseen) : json_null();
    ARRAY_FREE(unseen.ranks);
    return described;
}
