/* Writes the trace of a process that has no MPI to gather with, and of its family. The caller
 * serialises calls. These serve the public functions, so they return 0 or an errno value. They say
 * on stderr why they fail. */
#ifndef RANKWEAVE_RECORD_EXPORT_EXPORT_H
#define RANKWEAVE_RECORD_EXPORT_EXPORT_H

#include "record/export/destination.h"
#include "record/family.h"

/* The whole trace, of the leader's spool and those on the roster. Returns ECANCELED for one that is
 * written, but so large that the spools are to be kept. */
MUST_CHECK int export_whole(struct destination *destination, int leader_fd,
                            const struct roster *roster, bool speaks);
/* The same, by a child whose leader has left. */
MUST_CHECK int export_for_leader(struct destination *destination, const struct roster *roster);
/* Notes the state of the trace's file, so that a child can tell if someone else has replaced it. */
void export_note_stamp(const struct destination *destination, const struct roster *roster);

/* For a destination that is appended to: the events that it lacks so far. */
MUST_CHECK int export_own_events(const struct destination *destination);
MUST_CHECK int export_for_dead_children(const struct destination *destination,
                                        const struct roster *roster);

/* Whichever of those brings the destination up to date, while the session goes on. */
MUST_CHECK int export_flush(struct destination *destination);
/* The events since the last call, as a JSON array, or NULL. */
MUST_CHECK char *export_drain(void);

/* Says that the trace cannot be written, unless `error` is 0, and returns that. */
int export_complain(int error);
/* Lets go of the spool of a session that is over. */
void export_forget_session(void);
/* For a forked child. */
void export_forget_parent(void);

#endif
