/* Makes events of the lists in a call's fields, which json_text/call_fields.h describes. */
#ifndef RANKWEAVE_TRACE_IMPORT_DESCRIBED_LISTS_H
#define RANKWEAVE_TRACE_IMPORT_DESCRIBED_LISTS_H

#include "trace/import/described_comms.h"
#include "trace/import/nesting.h"
#include "trace/json_text/call_fields.h"

/* A list that the call does not have is NULL. */
struct stated_fields {
    uint32_t request;
    const char *lists[LIST_COUNT];
};

/* The call, or the event within it, that has the lists. */
struct listing_call {
    struct nesting *nesting;
    struct described_comms *comms;
    struct process *process;
    const struct record *record;
    const struct event *end; /* NULL if it is no call */
    struct meaning meaning;
};

/* True if the detail is one of these fields, which is then noted. */
bool stated_fields_take(struct stated_fields *fields, const struct detail *detail);

/* The events get the time at which the call begins. */
MUST_CHECK bool add_listed_events(const struct listing_call *call,
                                  const struct stated_fields *fields);

#endif
