/* An external merge sort of records. */
#ifndef RANKWEAVE_TRACE_IMPORT_SORTER_H
#define RANKWEAVE_TRACE_IMPORT_SORTER_H

#include "trace/import/record.h"
#include "trace/import/tape.h"

/* Set the space, and zero the rest. */
struct sorter {
    struct import_space *space;
    ARRAY(struct record) records;
    ARRAY(struct tape) runs;
};

typedef bool record_taker(void *context, const struct record *record);

MUST_CHECK bool sorter_add(struct sorter *sorter, const struct record *record);
/* Hands all records over in order, until `take` fails. It may then only be freed. */
MUST_CHECK bool sorter_drain(struct sorter *sorter, record_taker *take, void *context);
void sorter_free(struct sorter *sorter);

#endif
