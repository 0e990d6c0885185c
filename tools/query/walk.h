/* Reads one rank as whole things, such as zones, frames and logs, and applies a filter to them. */
#ifndef RANKWEAVE_QUERY_WALK_H
#define RANKWEAVE_QUERY_WALK_H

#include "analysis/mpi/steps.h"
#include "base/compiler.h"
#include "query/filter.h"

/* One thing may have several: a wait for a lock is a zone too. */
enum role {
    ROLE_ZONE = 1 << 0,
    ROLE_GPU_ZONE = 1 << 1,
    ROLE_GPU_WORK = 1 << 2,
    ROLE_FRAME = 1 << 3,
    ROLE_LOCK_WAIT = 1 << 4,
    ROLE_LOCK_HOLD = 1 << 5,
    ROLE_INSTANT = 1 << 6,
    ROLE_LOG = 1 << 7,
    ROLE_MEMORY = 1 << 8,
    ROLE_COUNTER = 1 << 9,
    ROLE_MESSAGE = 1 << 10,
    ROLE_ANY = (1 << 11) - 1, /* that the program recorded; the rest comes from the kernel */
    ROLE_SAMPLE = 1 << 11,
    ROLE_STACK_FRAME = 1 << 12,
    ROLE_SCHEDULING = 1 << 13
};

struct walk_site {
    const struct site *source; /* or NULL */
    const char *name, *category;
    uint64_t name_hash, hash; /* the latter covers the category too */
    uint64_t source_hash;     /* and this the function, file and line */
    enum site_kind kind;
    const char *torch_backend; /* of a call of a process group; or NULL */
    unsigned slice_roles, instant_role;
    bool is_selected, is_wanted_parent, is_step;
    const char *series; /* the name, without what tells one step from another */
    int64_t frames_seen, frame_in_name;
};

struct walk_thread {
    const struct thread *source;
    char name[THREAD_NAME_SIZE + 24]; /* unique in its rank, or "" for an async track */
    uint64_t hash;
    bool is_selected;
    ARRAY(struct open_item) open;
};

struct item {
    unsigned roles;
    bool is_selected;
    bool is_in_range;          /* of threads and times, whatever its name */
    const struct event *event; /* of a slice: its end */
    const struct walk_site *site;
    const struct walk_site *parent; /* the zone around a zone, or NULL */
    const struct walk_thread *thread;
    int64_t start_ns, duration_ns, self_ns;
    int64_t depth;
    int64_t frame_index;
};

struct step_period {
    int64_t start_ns, end_ns, number;
};

struct walk {
    const struct run_rank *rank;
    const struct filter *filter;
    int64_t from_ns, to_ns;
    bool has_frame; /* the filter's */
    struct steps steps;
    ARRAY(struct step_period) step_periods; /* by their starts, once they are found */

    unsigned roles;
    /* Gets each thing that has one of the roles, selected or not, once it has ended. False stops
     * the walk. */
    bool (*visit)(void *context, const struct item *item);
    void *context;

    ARRAY(struct walk_site) sites;
    ARRAY(struct walk_thread) threads;
    bool is_stopped, out_of_memory;
};

/* These are false when memory runs out. */
MUST_CHECK bool walk_start(struct walk *walk, const struct run_rank *rank,
                           const struct filter *filter);
MUST_CHECK bool walk_find_steps(struct walk *walk);
MUST_CHECK bool walk_through(struct walk *walk, unsigned roles,
                             bool (*visit)(void *context, const struct item *item), void *context);

void walk_free(struct walk *walk);

/* For a site that no event of the rank needs to have. */
void walk_describe_site(struct walk_site *site, const struct site *source, const struct walk *walk);

/* The number of the step at that time, or UNKNOWN. It needs walk_find_steps(). */
int64_t walk_step_at(const struct walk *walk, int64_t time_ns);

/* That step, or NULL. */
const struct step_period *walk_step_around(const struct walk *walk, int64_t time_ns);

/* Whether its thread and its start are selected. */
static inline bool walk_has_in_range(const struct walk *walk, const struct item *item)
{
    return item->thread->is_selected && item->start_ns >= walk->from_ns &&
           item->start_ns < walk->to_ns;
}

/* Whether the item would be selected if it had this name and category. */
bool walk_selects_as(const struct walk *walk, const struct item *item, const char *name,
                     const char *category);

/* A sample's stack, from the outermost frame. */
size_t sample_depth(const struct item *sample);
const struct walk_site *sample_frame(const struct item *sample, size_t depth);

/* An argument of the item; NULL, or `otherwise`, if it has none of that type. */
const char *item_text(const struct item *item, const char *key);
int64_t item_integer(const struct item *item, const char *key, int64_t otherwise);

#endif
