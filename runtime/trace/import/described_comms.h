/* Gives ranks back their communicators: those that they describe, and those that they use. */
#ifndef RANKWEAVE_TRACE_IMPORT_DESCRIBED_COMMS_H
#define RANKWEAVE_TRACE_IMPORT_DESCRIBED_COMMS_H

#include "trace/import/state.h"

#include <jansson.h>

struct described_comms {
    const json_t *list;
    struct map places;  /* in the list, by id */
    struct map numbers; /* in a process, by rank, id and name */
};

/* For outputs that have their ranks. `run` must outlast it. Free it either way. */
MUST_CHECK bool described_comms_start(struct described_comms *comms, struct import *import,
                                      const json_t *run);
/* Adds it if it is new. 0 after a failure. */
uint32_t described_comm(struct described_comms *comms, struct process *process, uint64_t id,
                        const char *name);
void described_comms_free(struct described_comms *comms);

/* Undoes comm_id_text(). 0 for any other text, and for NULL. */
uint64_t comm_id_in(const char *text);

#endif
