/* Turns records into events of the model. */
#ifndef RANKWEAVE_TRACE_IMPORT_TRANSLATION_H
#define RANKWEAVE_TRACE_IMPORT_TRANSLATION_H

#include "trace/import/nesting.h"

struct translation {
    struct import *import;
    struct nesting *nesting;
    struct details_cache cache;
    uint32_t sync_site, snapshot_site; /* in the catalog, or NO_NUMBER */
};

/* The outputs, their threads and the tracks' numbers must be set. Free it either way. */
MUST_CHECK bool translation_start(struct translation *translation, struct import *import);
/* Completes the tapes. */
MUST_CHECK bool translation_finish(struct translation *translation);
void translation_free(struct translation *translation);

/* The event as it is given, with the catalog's site. A slice is its end. */
struct event translation_event(const struct translation *translation, const struct record *record);
/* Passes it on. `bound_site` is for the flow that is bound to a slice, if there is one. */
MUST_CHECK bool translation_add(struct translation *translation, const struct record *record,
                                const struct event *event, uint32_t bound_site);

#endif
