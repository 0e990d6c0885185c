/* The program's threads, each with events of its own. Events that new threads inherit would need a
 * buffer for every CPU in every rank, which is far more than a user may lock on a large host. */
#ifndef RANKWEAVE_SOURCES_SAMPLE_THREADS_H
#define RANKWEAVE_SOURCES_SAMPLE_THREADS_H

#include "base/array.h"
#include "sources/sample/glimpses.h"
#include "sources/sample/journal.h"
#include "sources/sample/plan.h"
#include "sources/sample/unwind.h"

struct watched_thread {
    struct journal_thread written;
    struct stream groups[GROUP_LIMIT];
    struct stream alarm; /* wakes us at once when the thread starts another, or ends */
    struct trail trail;
    uint64_t stack_reach; /* the most that a walk has lacked and could have had */
    uint32_t copy_size;
    struct glimpses glimpses;
    bool has_run_python;
    bool wakes_for_each_sample; /* as long as it may be running Python */
    /* What /proc said when we began to watch, until that is written. */
    enum sampler_kind first_state;
    uint32_t first_cpu;
    uint64_t first_ns; /* on clock_monotonic_ns() */
    bool is_listed, has_ended;
    /* What has been counted for its next sample. */
    uint64_t counts[COUNTER_COUNT];
    unsigned counters;
};

typedef ARRAY(struct watched_thread *) thread_list;

/* Watches all new threads but `own`, and marks those that have ended. */
void threads_look_around(thread_list *threads, struct plan *plan, pid_t own);
/* Whether any thread has started or ended since the last call. */
bool threads_take_alarms(const thread_list *threads);
/* Reads the Python frames of those that have new samples. True if a buffer should be emptied. */
bool threads_catch_glimpses(const thread_list *threads, const struct plan *plan);
/* Changes how threads wake us that have turned out to run Python, or not to. Their buffers must
 * have been emptied up to `now_ns`. */
void threads_sort_out(const thread_list *threads, struct plan *plan, uint64_t now_ns);
/* Lets the samples of threads with deep stacks have more of them. The same holds. */
void threads_deepen(const thread_list *threads, struct plan *plan, uint64_t now_ns);
/* Stops watching those that have ended, or all. They stay in the list while /proc lists them. */
void threads_drop(thread_list *threads, bool all);

#endif
