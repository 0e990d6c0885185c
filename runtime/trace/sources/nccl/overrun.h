/* The GPU keeps the times of each channel's last 64 operations. A proxy thread that falls further
 * behind is overrun, and reports the times of later ones. A channel starts its operations in order,
 * so that shows when the thread catches up: the times step back. Nothing shows where the false ones
 * began, so none is believed since the thread was last seen to keep up. */
#ifndef RANKWEAVE_TRACE_SOURCES_NCCL_OVERRUN_H
#define RANKWEAVE_TRACE_SOURCES_NCCL_OVERRUN_H

#include "base/array.h"
#include "base/compiler.h"
#include "spool/format/nccl_format.h"

#include <stdbool.h>

struct overrun {
    int64_t from_ns;      /* it affects what was heard from then on, */
    uint32_t last_serial; /* up to this operation */
};

/* Of one communicator. A zeroed one has had none. Times are the host's. */
struct overruns {
    ARRAY(struct overrun) found;                   /* oldest first */
    ARRAY(struct nccl_channel_record) last_starts; /* by channel */
    uint32_t newest_enqueued;                      /* a serial number */
    int64_t heard_ns;                              /* of the latest report */
    int64_t waited_ns, kept_up_ns;
};

void overruns_note_enqueued(struct overruns *overruns, uint32_t serial);
/* For each start and end, in the order in which they were heard. */
void overruns_note_report(struct overruns *overruns, int64_t happened_ns, int64_t heard_ns);
/* Follows that for a start. False when memory runs out. */
MUST_CHECK bool overruns_check_start(struct overruns *overruns,
                                     const struct nccl_channel_record *start);

/* `heard_ns` is when the operation's last report was. */
bool overruns_affect(const struct overruns *overruns, uint32_t serial, int64_t heard_ns);
/* A process speaks only once. */
void overruns_warn(const struct overruns *overruns);
void overruns_free(struct overruns *overruns);

#endif
