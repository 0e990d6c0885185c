/* Lists the partners of calls. One record may have more of them than a reader is given room for. */
#ifndef RANKWEAVE_SPOOL_READER_PARTNERS_H
#define RANKWEAVE_SPOOL_READER_PARTNERS_H

#include "spool/reader/calls.h"

struct partner_queue {
    ARRAY(struct event) events;
    size_t emitted;
};

/* The events get the decoder's time. */
void partners_queue(struct partner_queue *queue, struct call_decoder *decoder,
                    const struct open_call *call, uint32_t thread);

/* Emits the first that is left. */
void partners_emit_next(struct partner_queue *queue, struct call_decoder *decoder);

#endif
