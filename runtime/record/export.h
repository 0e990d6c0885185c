/* Writes the trace of a process that has no MPI to gather with, and of its family. The caller
 * serialises calls. Functions that can fail return 0 or an errno value, and say why on stderr. */
#ifndef RANKWEAVE_RECORD_EXPORT_H
#define RANKWEAVE_RECORD_EXPORT_H

#include "record/destination.h"

int export_flush(struct destination *destination);
/* Ends the session. If children live on, the last of them writes the trace again, with all that
 * they have recorded by then. */
int export_finish(struct destination *destination);
/* Does that for children of the last session that have since died without a word. */
void export_for_late_children(struct destination *destination);
/* The events since the last call, as a JSON array, or NULL. */
char *export_drain(void);
/* Lets go of the spool of a session that is over. */
void export_forget_session(void);
/* For a forked child. */
void export_forget_parent(void);

/* The same as export_finish(), to where the settings say. */
void export_finish_hosted(void) PRIVATE_EXPORT(export_finish_hosted);
/* `reason` is why there is no trace. */
void export_print_merge_command(const char *reason) PRIVATE_EXPORT(export_print_merge_command);

#endif
