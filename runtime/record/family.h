/* A leader and the processes that descend from it share one trace. Those that record add their
 * spools to a roster, a file beside the leader's spool, so that nobody has to search a folder
 * with thousands of ranks in it. A shared lock on the roster shows that some still live, also
 * those that have recorded nothing yet. */
#ifndef RANKWEAVE_RECORD_FAMILY_H
#define RANKWEAVE_RECORD_FAMILY_H

#include "base/array.h"
#include "base/compiler.h"

#include <limits.h>

struct identity;

/* Call these four with the session lock held. */
/* The first two say where the roster is, or would be. */
void family_locate(const char *path);
void family_locate_in(const char *folder, const struct identity *identity);
/* Takes the shared lock, which forked children then inherit. Failure sets errno. */
MUST_CHECK bool family_hold_lock(bool may_create);
/* Adds a spool to the roster. Failure sets errno. */
MUST_CHECK bool family_enrol(const char *spool, bool is_forked);

/* Whether a process that this one descends from has a spool of the same rank beside `own`, the path
 * that this one's spool has or would have. */
bool family_has_recording_ancestor(const char *own);

struct roster {
    char path[PATH_MAX];
    int fd; /* -1 if there is none */
    bool others_live, has_forked_child;
    bool is_incomplete; /* memory ran out, so a trace would lack children */
    char *leader_path;  /* set once the leader has left */
    char *trace_path;   /* the same: the name that its trace got */
    char *stamp;        /* of the trace, as the family last wrote it; NULL or "" if unknown */
    ARRAY(const char *) children;
    char *text;
};

/* Where the roster is, or would be. */
const char *family_roster_path(void) PRIVATE_EXPORT(family_roster_path);
/* Gives up this process's share of the lock. */
void family_leave(void);

/* Reads a roster, and keeps others from doing so until it is closed. */
void roster_open(struct roster *roster, const char *path) PRIVATE_EXPORT(roster_open);
void roster_note_leader(struct roster *roster, const char *spool, const char *trace);
void roster_note_stamp(const struct roster *roster, const char *stamp);
/* Deletes it, the spools on it, and up to `folders` enclosing folders if they are then empty. */
void roster_delete(const struct roster *roster, int folders) PRIVATE_EXPORT(roster_delete);
void roster_close(struct roster *roster) PRIVATE_EXPORT(roster_close);

#endif
