/* What all parts of the recorder share: whether it records, who the process is, and the lock. */
#ifndef RANKWEAVE_RECORD_STATE_H
#define RANKWEAVE_RECORD_STATE_H

#include <rankweave.h>

#include "base/compiler.h"
#include "base/settings.h"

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
    int64_t start_ns;     /* on CLOCK_MONOTONIC */
    int64_t run_start_ns; /* Unix time: when `run` started, or else when we were loaded */
    pid_t run_pid;        /* of the process that `run` became, or 0 */
    bool is_detected;     /* the settings, the launcher and the host are filled in */
    bool is_hosted;       /* by `run` or the MPI wrappers, which then see to the trace */
    bool has_mpi;         /* it, or the process that it was forked from */
    bool is_in_torch_job; /* whose Python code sees to the trace */
    bool leads_family;    /* it writes the trace */
    bool is_child;        /* forked from a traced process, or invited by one */
};

const struct identity *session_identity(void) PRIVATE_EXPORT(session_identity);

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

/* For a forked child, since another thread may have held the lock at the fork. */
void session_reset_lock(void);

/* The rest change the state. Call them with the lock held. */
struct identity *session_identity_to_change(void);
/* `has_filter` tells that some sites are not to be recorded. */
void session_set_state(enum session_state state, bool has_filter);
/* For when a filter is set. It lasts even after the filter is lifted, since skipped spans may still
 * be open. */
void session_forbid_quick_spans(void);
void session_next_generation(void);

struct mapped_ring {
    struct mapped_ring *next, *next_spare;
    struct ring *ring;
};

/* Those of all threads, the newest first. They last as long as the spool, and need the lock. */
extern struct mapped_ring *all_rings;

#endif
