/* Which events we ask NCCL for. GPU times come with the events of channels, and asking for those
 * changes what NCCL does, in ways that can end or hang a job. There is one mask for the process. */
#ifndef RANKWEAVE_SOURCES_NCCL_MASK_H
#define RANKWEAVE_SOURCES_NCCL_MASK_H

#include <stdbool.h>

/* Unless this is 0, NCCL 2.29 and later run broadcasts in a way that they hide from a plugin. All
 * ranks must agree on it, and we cannot reach those that are untraced. So we never set it. */
#define NCCL_ALLGATHERV_VARIABLE "NCCL_ALLGATHERV_ENABLE"

struct nccl_host {
    int interface; /* the version of the plugin's */
    int version;   /* 0 if unknown */
    /* These are set if it may be so. */
    bool hides_broadcasts;
    bool miscounts_work; /* see work_count.h */
};

/* Looks at the NCCL that has called us. */
struct nccl_host nccl_host_detect(int interface);

/* Sets the mask for a new communicator, and returns false if we want no event at all. */
bool mask_choose(int *mask, const struct nccl_host *host, int members_on_host, bool speaks);
bool mask_has_times(void);

/* Call this once for each communicator: at its first operation, or else when it is destroyed. */
void mask_note_comm_used(void);
void mask_note_capture(void);
bool mask_has_seen_capture(void);

/* Notes in the trace why operations lack their GPU times, and tells the user once if `speaks`. */
void explain_missing_times(const char *reason, const char *remedy, bool speaks);

#endif
