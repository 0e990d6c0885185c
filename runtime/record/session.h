/* The life of a process's only recorder. */
#ifndef RANKWEAVE_RECORD_SESSION_H
#define RANKWEAVE_RECORD_SESSION_H

#include <rankweave.h>

#include "base/compiler.h"
#include "base/settings.h"
#include "base/spool_format.h"

#include <signal.h>

enum session_state {
    SESSION_OFF,
    SESSION_ARMED, /* the first event starts it, so that a mere helper process writes nothing */
    SESSION_RECORDING,
    SESSION_OVER
};

extern enum session_state session_state;

static inline bool session_is_recording(void)
{
    return __atomic_load_n(&session_state, __ATOMIC_ACQUIRE) == SESSION_RECORDING;
}

/* Who this process is. It is filled in when the session starts. */
struct identity {
    struct settings settings;
    struct launcher launcher;
    char folder[PATH_MAX]; /* what relative paths in the settings refer to */
    char host[HOST_NAME_MAX + 1];
};

const struct identity *session_identity(void) PRIVATE_EXPORT(session_identity);

void session_arm(void) PRIVATE_EXPORT(session_arm);

/* Starts an armed session. True while recording, even if there is no spool to record into. */
bool session_start(void) PRIVATE_EXPORT(session_start);

/* Replaces what the launcher said, and moves the spool to where it then belongs. */
void session_identify(const struct launcher *launcher, const struct settings *settings)
    PRIVATE_EXPORT(session_identify);

/* Interns the site on first use. */
uint32_t session_site_id(rankweave_site *site) PRIVATE_EXPORT(session_site_id);

/* Adds a block to the spool; `head` is the struct that opens a block of this type. */
void session_define(enum block_type type, const void *head, const void *tail, size_t tail_size)
    PRIVATE_EXPORT(session_define);

/* Ends recording. Returns a descriptor of the spool, which stays ours, or -1. */
int session_stop(void) PRIVATE_EXPORT(session_stop);

/* The folder that holds the spool, or "" if there is none. */
void session_spool_folder(char folder[PATH_MAX]) PRIVATE_EXPORT(session_spool_folder);

uint64_t session_spool_size(void) PRIVATE_EXPORT(session_spool_size);

void session_delete_spool(void) PRIVATE_EXPORT(session_delete_spool);

/* Guards everything off the hot path. It also keeps errno. It holds off cancellation, which our
 * system calls would let in where the program allows none, and signals, whose handler may exit or
 * call MPI_Abort and so want the lock again. */
struct session_lock {
    int saved_errno;
    int cancel_state;
    sigset_t signal_mask;
};

struct session_lock session_lock(void);
void session_unlock(struct session_lock lock);

#endif
