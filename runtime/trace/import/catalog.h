/* Numbers the pids, tracks and names of an import, and keeps what metadata says of them. */
#ifndef RANKWEAVE_TRACE_IMPORT_CATALOG_H
#define RANKWEAVE_TRACE_IMPORT_CATALOG_H

#include "base/map.h"
#include "base/string_table.h"
#include "trace/import/import.h"

#define NO_NUMBER UINT32_MAX
/* The name and the category of flows that were given as a slice's bind_id. */
#define BOUND_FLOW_TEXTS "bind_id", "flow"

struct given_pid {
    int64_t number;
    char *text, *name, *labels; /* each may be NULL */
    int32_t sort_index;
    uint64_t most_events; /* that its records can become */

    /* Set at the end. */
    uint32_t output;
    uint32_t subprocess; /* NO_NUMBER until then */
};

/* A tid, or all of a pid's async events. */
struct given_track {
    uint32_t pid;
    int64_t tid; /* INT64_MAX if it is a text */
    struct thread thread;
    bool is_declared;     /* by a name */
    bool has_stated_role; /* so that nothing is to be guessed */
    bool has_own_events, has_process_events;

    uint32_t number; /* of its thread, set at the end */
};

/* A zeroed one is empty. Pids, tracks and categories are known by a 64-bit hash alone. */
struct catalog {
    ARRAY(struct given_pid) pids;
    ARRAY(struct given_track) tracks;
    struct process names; /* only its sites */
    struct map pid_numbers, track_numbers;
    struct string_table site_numbers; /* by name, in the scope of a category and a meaning */
};

uint64_t hash_words(uint64_t hash, const char *text);

/* These add what is new, and return NO_NUMBER after a failure. A NULL `tid` is the async track. */
uint32_t catalog_track(struct catalog *catalog, const struct import_id *pid,
                       const struct import_id *tid);
/* `stated` is the meaning that the event states, or NULL, which gives the site KIND_UNSTATED. */
uint32_t catalog_site(struct catalog *catalog, const char *name, const char *category,
                      const struct meaning *stated);
/* NO_NUMBER if no event has it. A site is one with no stated meaning. */
uint32_t catalog_find_pid(const struct catalog *catalog, const struct import_id *pid);
uint32_t catalog_find_site(const struct catalog *catalog, const char *name, const char *category);

enum metadata_result {
    METADATA_TAKEN,
    METADATA_UNKNOWN,
    METADATA_FAILED
};

MUST_CHECK enum metadata_result catalog_take_metadata(struct catalog *catalog,
                                                      const struct import_event *event);
void catalog_free(struct catalog *catalog);

/* Makes it a new subprocess. */
MUST_CHECK bool adopt_pid(struct process *process, struct given_pid *pid);

enum {
    DIGITS_SIZE = 24
};

/* An argument that is a string or an integer, or NULL. */
const char *find_text(const struct details *details, const char *key, char digits[DIGITS_SIZE]);

#endif
