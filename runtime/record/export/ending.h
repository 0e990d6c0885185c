/* Who writes the trace when a session ends without MPI's gather. The caller serialises calls. */
#ifndef RANKWEAVE_RECORD_EXPORT_ENDING_H
#define RANKWEAVE_RECORD_EXPORT_ENDING_H

#include "record/export/destination.h"

/* Stops recording, and does this process's part. Returns 0 or an errno value. */
MUST_CHECK int ending_of_session(struct destination *destination);
/* The same under `run`, where the settings name the destination. */
void ending_of_hosted_session(void) PRIVATE_EXPORT(ending_of_hosted_session);

/* Does the part of children that outlived the last session, and have since been killed. */
void ending_for_late_children(struct destination *destination);
/* For a forked child. */
void ending_forget_parent(void);

#endif
