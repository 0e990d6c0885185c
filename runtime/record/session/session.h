/* Starts and stops the process's only recorder. A session is its time with one spool. */
#ifndef RANKWEAVE_RECORD_SESSION_SESSION_H
#define RANKWEAVE_RECORD_SESSION_SESSION_H

#include "record/spool_access.h"

bool session_is_child(void);
void session_mark_as_child(void);

void session_arm(void) PRIVATE_EXPORT(session_arm);

/* Fills in the settings, the launcher and the host from the environment. */
void session_detect(struct identity *detected, bool complains);

bool session_has_started(void) PRIVATE_EXPORT(session_has_started);
/* Starts an armed session. True while recording, even if there is no spool to record into. */
bool session_start(void) PRIVATE_EXPORT(session_start);
/* The same, but returns its generation, or 0. Definitions are repeated when that changes. */
uint32_t session_started_generation(void) PRIVATE_EXPORT(session_started_generation);

/* For a leader that has recorded nothing, but has forked children that have. */
void session_start_for_children(void) PRIVATE_EXPORT(session_start_for_children);
/* Starts it, or takes over one that is running, as that of an MPI rank. */
void session_start_for_mpi(void) PRIVATE_EXPORT(session_start_for_mpi);

/* The same for a rank of a PyTorch job. `run` is NULL to keep the run's name. */
void session_start_for_torch(int32_t rank, int32_t world_size, const char *run)
    PRIVATE_EXPORT(session_start_for_torch);
/* Stops it, and has the process write no trace at its exit. */
void session_leave_to_torch(void) PRIVATE_EXPORT(session_leave_to_torch);

/* Replaces what the launcher said, and moves the spool to where it then belongs. */
void session_identify(const struct launcher *launcher, const struct settings *settings)
    PRIVATE_EXPORT(session_identify);

/* Starts a session that is not hosted; a child's only at its first event. Failure sets errno. */
MUST_CHECK bool session_open(const struct identity *chosen);
/* After session_stop(), makes way for the next one. */
void session_close(void);

/* Ends recording. Returns a descriptor of the spool, which stays ours, or -1. */
int session_stop(void) PRIVATE_EXPORT(session_stop);

#endif
