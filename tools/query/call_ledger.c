#include "query/call_ledger.h"

#include "query/analysis_threads.h"

struct thread_ledger {
    ARRAY(struct call_entry) calls;
    size_t taken;
    struct call_entry ending;
    bool has_ending;
};

struct rank_ledger {
    ARRAY(struct thread_ledger) threads;
    struct string_table paths;
    bool is_selected;
};

/* Runs on the thread that holds the rank, and touches only that rank's ledger. */
static bool keep_call(void *context, const struct call_cost *cost)
{
    const struct call_ledger *ledger = context;
    struct rank_ledger *rank = &ledger->ranks[run_index_of(ledger->run, cost->rank)];
    struct call_entry entry = {cost->begin_ns, NULL, cost->times};

    if (!rank->is_selected)
        return true;
    if (!ARRAY_EXTEND(rank->threads, (size_t)cost->thread + 1) ||
        (cost->path && !(entry.path = string_table_intern(&rank->paths, cost->path))))
        return false;
    struct thread_ledger *thread = &rank->threads.items[cost->thread];

    if (!cost->is_end_of_run)
        return ARRAY_PUSH(thread->calls, entry);
    thread->ending = entry;
    return thread->has_ending = true;
}

bool call_ledger_fill(struct call_ledger *ledger, const struct run *run,
                      const struct filter *filter, bool wants_paths)
{
    struct analysis_options options = {.judged = WHOLE_TRACE,
                                       .first_iteration = NO_ITERATION,
                                       .last_iteration = NO_ITERATION,
                                       .stops_at_sites = true,
                                       .wants_call_paths = wants_paths,
                                       .take_call = keep_call,
                                       .call_taker = ledger};

    *ledger = (struct call_ledger){run, calloc(run->ranks.count + 1, sizeof *ledger->ranks),
                                   .rank_count = run->ranks.count};
    if (!ledger->ranks) {
        notice(OUT_OF_MEMORY);
        return false;
    }
    for (size_t i = 0; i < run->ranks.count; i++)
        ledger->ranks[i].is_selected = filter_has_rank(filter, &run->ranks.items[i]);
    return analyse_on_threads(&ledger->analysis, run, &options);
}

static struct thread_ledger *thread_of(const struct call_ledger *ledger, const struct walk *walk,
                                       size_t thread)
{
    const struct rank_ledger *rank = &ledger->ranks[walk->rank - ledger->run->ranks.items];

    return thread < rank->threads.count ? &rank->threads.items[thread] : NULL;
}

const struct call_entry *call_ledger_take(struct call_ledger *ledger, const struct walk *walk,
                                          const struct item *item)
{
    struct thread_ledger *thread = thread_of(ledger, walk, item->event->thread);
    struct meaning meaning = site_meaning(item->site->source);
    bool is_call =
        meaning.library || meaning.kind == KIND_OWN_WORK || item->event->kind == EVENT_POLLS;

    return is_call && thread && thread->taken < thread->calls.count &&
                   thread->calls.items[thread->taken].begin_ns == item->start_ns
               ? &thread->calls.items[thread->taken++]
               : NULL;
}

const struct call_entry *call_ledger_ending(const struct call_ledger *ledger,
                                            const struct walk *walk, size_t thread)
{
    const struct thread_ledger *own = thread_of(ledger, walk, thread);

    return own && own->has_ending ? &own->ending : NULL;
}

void call_ledger_free(struct call_ledger *ledger)
{
    for (size_t i = 0; ledger->ranks && i < ledger->rank_count; i++) {
        struct rank_ledger *rank = &ledger->ranks[i];

        for (size_t thread = 0; thread < rank->threads.count; thread++)
            ARRAY_FREE(rank->threads.items[thread].calls);
        ARRAY_FREE(rank->threads);
        string_table_free(&rank->paths);
    }
    free(ledger->ranks);
    analysis_free(&ledger->analysis);
}
