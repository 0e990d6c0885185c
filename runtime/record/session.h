/* The life of a process's only recorder. */
#ifndef RANKWEAVE_RECORD_SESSION_H
#define RANKWEAVE_RECORD_SESSION_H

#include <rankweave.h>

#include "base/compiler.h"
#include "base/settings.h"
#include "spool/format/spool_format.h"

#include <signal.h>

enum session_state {
    SESSION_OFF,
    SESSION_ARMED, /* the first event starts it, so that a mere helper process writes nothing */
    SESSION_RECORDING,
    SESSION_OVER /* until the program enables tracing again */
};

extern enum session_state session_state;
/* Changes whenever the rings so far are no longer the spool's. */
extern uint32_t session_generation HIDDEN;
/* Whether a span needs no more than the cycle counter and room in its ring. */
extern bool session_is_quick HIDDEN;
/* The setting, for threads that record while another one starts a session. */
extern unsigned session_stack_kinds HIDDEN;

static inline uint32_t session_generation_now(void)
{
    return __atomic_load_n(&session_generation, __ATOMIC_ACQUIRE);
}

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
    char family[64];
    int64_t start_ns;  /* on CLOCK_MONOTONIC */
    bool is_hosted;    /* by `run` or the MPI wrappers, which then see to the trace */
    bool has_mpi;      /* it, or the process that it was forked from */
    bool leads_family; /* it writes the trace */
    bool is_child;     /* forked from a traced process, or invited by one */
};

const struct identity *session_identity(void) PRIVATE_EXPORT(session_identity);

bool session_is_child(void);
void session_mark_as_child(void);

void session_arm(void) PRIVATE_EXPORT(session_arm);

/* Fills in the settings, the launcher and the host from the environment. */
void session_detect(struct identity *detected, bool complains);

/* Starts an armed session. True while recording, even if there is no spool to record into. */
bool session_start(void) PRIVATE_EXPORT(session_start);
/* The same, but returns its generation, or 0. Definitions are repeated when that changes. */
uint32_t session_started_generation(void) PRIVATE_EXPORT(session_started_generation);

/* For a leader that has recorded nothing, but has forked children that have. */
void session_start_for_children(void) PRIVATE_EXPORT(session_start_for_children);
/* Starts it, or takes over one that is running, as that of an MPI rank. */
void session_start_for_mpi(void) PRIVATE_EXPORT(session_start_for_mpi);

/* Replaces what the launcher said, and moves the spool to where it then belongs. */
void session_identify(const struct launcher *launcher, const struct settings *settings)
    PRIVATE_EXPORT(session_identify);

/* Starts a session that is not hosted; a child's only at its first event. Failure sets errno. */
bool session_open(const struct identity *chosen);
/* After session_stop(), makes way for the next one. */
void session_close(void);

/* Makes a change to the filter of sites count. Call with the lock held. */
void session_heed_filter(void);
/* Comes before an event that a reader has to sort into place. */
void session_expect_loose_events(bool has_given_times);

/* Adds a block to the spool; `head` is the struct that opens a block of this type. */
void session_define(enum block_type type, const void *head, const void *tail, size_t tail_size)
    PRIVATE_EXPORT(session_define);

/* The same for a large block with no head. False if the spool is at its limit. */
bool session_define_if_room(enum block_type type, const void *payload, size_t size);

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

/* We allocate with the lock held, and the program's malloc may record. Such events are left out. */
extern FAST_THREAD_LOCAL bool session_is_locked_here HIDDEN;

struct session_lock session_lock(void);
void session_unlock(struct session_lock lock);

#endif
