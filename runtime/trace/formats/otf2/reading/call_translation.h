/* Translates MPI's records: messages, requests and collectives. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_READING_CALL_TRANSLATION_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_READING_CALL_TRANSLATION_H

#include "trace/formats/otf2/reading/attribute_reading.h"
#include "trace/formats/otf2/reading/rank_catalog.h"

struct message_record {
    const struct comm_definition *comm; /* or NULL */
    uint32_t peer, tag;
    uint64_t bytes;
    const uint64_t *request; /* NULL if it blocks */
    const OTF2_AttributeList *attributes;
};

struct collective_part {
    const struct comm_definition *comm; /* or NULL */
    OTF2_CollectiveOp operation;
    uint32_t root;
    uint64_t sent, received;
};

void translate_send(struct translation *translation, const struct message_record *record);
void translate_receive(struct translation *translation, const struct message_record *record);
/* In our archives, a test may stand for a receive whose send is not there. */
void translate_test(struct translation *translation, uint64_t request,
                    const OTF2_AttributeList *attributes);
/* A put, a get or an atomic operation on a window. */
void translate_access(struct translation *translation, const struct message_record *record);

/* Of a receive or a collective. */
void translate_start(struct translation *translation, uint64_t request);
/* Of a send, or of anything that was cancelled. */
void translate_completion(struct translation *translation, uint64_t request);

void translate_collective_begin(struct translation *translation);
void translate_collective_end(struct translation *translation, const struct collective_part *part);
/* `ordinal` is that which our own archive states. */
void translate_collective_completion(struct translation *translation, uint64_t request,
                                     const struct collective_part *part, uint64_t ordinal);

/* Adds what our Leave lists, and gives the end of the innermost region its envelope. */
void describe_call(struct translation *translation, const struct record_extras *extras,
                   struct event *end);
/* Once that end is filed, and the region is closed. */
void remember_call(struct translation *translation, const struct open_region *call,
                   const struct filed_event *end);

#endif
