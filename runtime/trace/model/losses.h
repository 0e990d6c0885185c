/* What a run's record lacks, and the sentences in which every command says so. */
#ifndef RANKWEAVE_TRACE_MODEL_LOSSES_H
#define RANKWEAVE_TRACE_MODEL_LOSSES_H

#include "base/wording.h"
#include "trace/model/model.h"

#include <string.h>

/* docs/trace-format.md explains them. */
enum loss_kind {
    LOSS_DROPPED_EVENTS,
    LOSS_STOPPED_RANKS,
    LOSS_OVERWRITING_RANKS,
    LOSS_UNNAMED_EVENTS,
    LOSS_DAMAGED_BLOCKS,
    LOSS_MESSAGES_WITHOUT_ARROWS,
    LOSS_UNCERTAIN_CALLS,
    LOSS_UNSEEN_MESSAGES,
    LOSS_HIDING_RANKS,
    LOSS_SPAWNED_PROCESSES,
    LOSS_UNRECORDED_CHILDREN,
    LOSS_SHORTENED_RANKS,
    LOSS_UNNAMED_MESSAGES,
    LOSS_KIND_COUNT
};

/* A zeroed one has none. */
struct losses {
    uint64_t counts[LOSS_KIND_COUNT];
    int64_t first_stop_ns; /* the time in the trace at which the first rank stopped, or 0 */
};

struct losses losses_of_rank(const struct process *process, const struct rank_outcome *outcome);
/* For a rank of a trace. Damage to that file is counted as far as it has been read. */
struct losses losses_of_final_rank(const struct process *process);
void losses_add(struct losses *losses, const struct losses *more);

/* What only its events can tell of a spool. */
struct flaws {
    uint64_t unnamed, uncertain;
};

/* Events that went through the importer have a site, which is named for the lack of a name. */
ALWAYS_INLINE bool site_lacks_name(const struct process *process, uint32_t site)
{
    const char *name = site < process->sites.count ? process->sites.items[site].name : NULL;

    return !name || (UNLIKELY(*name == *UNNAMED_SITE) && strcmp(name, UNNAMED_SITE) == 0);
}

ALWAYS_INLINE void flaws_count(struct flaws *flaws, const struct process *process,
                               const struct event *event)
{
    enum event_kind kind = event->kind;

    if (kind == EVENT_END)
        flaws->uncertain += (event->flags & EVENT_UNCERTAIN) != 0;
    else if (kind == EVENT_BEGIN || kind == EVENT_POLLS || kind == EVENT_INSTANT ||
             kind == EVENT_COUNTER)
        flaws->unnamed += site_lacks_name(process, event->site);
}

/* Its key in JSON. */
const char *loss_name(enum loss_kind kind);
/* In lower case and without a full stop; "" if there is no such loss. */
struct text loss_sentence(const struct losses *losses, enum loss_kind kind);
/* A line for each sentence, after `prefix`. */
void losses_print(const struct losses *losses, const char *prefix,
                  void (*print_line)(const char *format, ...));

#endif
