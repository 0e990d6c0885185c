/* Viewers have no place for the requests, the partners and the time off the CPU of a call. So JSON
 * and Perfetto's format give them no events, but list them in fields of the call's slice, which
 * viewers skip. A list is a string there, since Perfetto refuses a trace in which an event's field
 * is an array. */
#ifndef RANKWEAVE_TRACE_JSON_TEXT_CALL_FIELDS_H
#define RANKWEAVE_TRACE_JSON_TEXT_CALL_FIELDS_H

#include "base/compiler.h"
#include "trace/model/model.h"

/* Holds the request of a message: in its marker, or in the call of a send that has none. */
#define REQUEST_KEY "request"
/* An "M" event of this name takes the lists whenever they get too long for one event. */
#define LISTS_EVENT_NAME "rankweave_lists"

/* In the order of EVENT_START, EVENT_COMPLETE, EVENT_PARTNER and EVENT_OFF_CPU. */
enum call_list {
    LIST_STARTS,
    LIST_COMPLETES,
    LIST_PARTNERS,
    LIST_OFF_CPU,
    LIST_COUNT
};

extern const char *const call_list_keys[LIST_COUNT];
/* LIST_COUNT if it is none of those. */
enum call_list call_list_of_key(const char *key);

/* Those of a thread's open call. A zeroed one is empty. */
struct call_fields {
    size_t depth;  /* of the call among the thread's open slices, from 1; 0 if there is nothing */
    uint32_t sent; /* the request of its send, or 0 */
    ARRAY(char) lists[LIST_COUNT]; /* JSON values with commas between them */
    struct call_fields *outer; /* of a call around it, as MPI_Finalize is around its callbacks */
};

/* Call it before adding to those of the call at `depth`. False when memory runs out. */
MUST_CHECK bool call_fields_open(struct call_fields *fields, size_t depth);
/* For when the call has ended, and its fields are written. */
void call_fields_close(struct call_fields *fields);

/* Takes an event of a kind that has a list. False when memory runs out. */
MUST_CHECK bool call_fields_add(struct call_fields *fields, const struct process *process,
                                const struct event *event);
/* Enough for the lists as strings, with their quotes and backslashes escaped. */
size_t call_fields_size(const struct call_fields *fields);
bool call_fields_are_full(const struct call_fields *fields);
void call_fields_clear_lists(struct call_fields *fields);
void call_fields_free(struct call_fields *fields);

#endif
