#include "record/session.h"

#include "base/files.h"
#include "base/notice.h"
#include "base/own_stack.h"
#include "clock/clock.h"
#include "record/allowance.h"
#include "record/cpu_share.h"
#include "record/facts.h"
#include "record/family.h"
#include "record/images.h"
#include "record/ring.h"
#include "record/sampling.h"
#include "record/sites.h"
#include "record/sources.h"
#include "record/spool.h"
#include "record/stacks.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum session_state session_state;
uint32_t session_generation = 1;
bool session_is_quick;
unsigned session_stack_kinds;
FAST_THREAD_LOCAL bool session_is_locked_here;
int rankweave_private_is_on;

/* Drains are brief, so a waiting thread does better to spin than to sleep. */
static pthread_mutex_t mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static struct identity identity;
static bool has_loose_events;
static int64_t steady_time_due_ns;

struct session_lock session_lock(void)
{
    struct session_lock lock = {.saved_errno = errno};
    sigset_t held;

    sigfillset(&held);
    sigdelset(&held, SIGSEGV);
    sigdelset(&held, SIGBUS);
    sigdelset(&held, SIGSYS);
    pthread_sigmask(SIG_BLOCK, &held, &lock.signal_mask);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &lock.cancel_state);
    pthread_mutex_lock(&mutex);
    session_is_locked_here = true;
    return lock;
}

void session_unlock(struct session_lock lock)
{
    session_is_locked_here = false;
    pthread_mutex_unlock(&mutex);
    pthread_setcancelstate(lock.cancel_state, NULL);
    pthread_sigmask(SIG_SETMASK, &lock.signal_mask, NULL);
    errno = lock.saved_errno;
}

static void set_state(enum session_state state)
{
    __atomic_store_n(&session_stack_kinds, identity.settings.stacks, __ATOMIC_RELAXED);
    __atomic_store_n(&session_state, state, __ATOMIC_RELEASE);
    __atomic_store_n(&rankweave_private_is_on, state == SESSION_ARMED || state == SESSION_RECORDING,
                     __ATOMIC_RELAXED);
    __atomic_store_n(&session_is_quick,
                     state == SESSION_RECORDING && clock_uses_counter && !sites_are_filtered() &&
                         !(identity.settings.stacks & STACKS_OF_SPANS),
                     __ATOMIC_RELAXED);
}

/* The quick way stays shut after a filter is lifted, since skipped spans may still be open. */
void session_heed_filter(void)
{
    if (sites_are_filtered())
        __atomic_store_n(&session_is_quick, false, __ATOMIC_RELAXED);
}

static void next_generation(void)
{
    __atomic_store_n(&session_generation, session_generation + 1, __ATOMIC_RELEASE);
    __atomic_store_n(&has_loose_events, false, __ATOMIC_RELAXED);
}

static void attend_family(void *unused)
{
    (void)unused;
    family_attend(true);
}

/* An MPI rank does not wait for its children, so it need not know that they live. */
static void prepare_for_child(void)
{
    if (!session_is_recording())
        return;
    struct session_lock lock = session_lock();
    if (session_is_recording() && !identity.has_mpi)
        call_on_own_stack(attend_family, NULL);
    session_unlock(lock);
}

/* Another thread may have held the lock at the fork, and the spool is the parent's. */
static void become_child(void)
{
    bool is_traced = session_state == SESSION_ARMED || session_state == SESSION_RECORDING;

    mutex = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    struct session_lock lock = session_lock();
    identity.is_child = is_traced;
    identity.leads_family = false;
    set_state(is_traced ? SESSION_ARMED : SESSION_OFF);
    next_generation();
    ring_forget_all();
    spool_abandon(true);
    facts_reset_in_child();
    session_unlock(lock);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(prepare_for_child, NULL, become_child);
}

void session_arm(void)
{
    struct session_lock lock = session_lock();

    if (session_state == SESSION_OFF) {
        /* Taken now, because the program may change folder and environment before its first event.
         */
        const char *folder = getenv(RUN_FOLDER_VARIABLE), *run = getenv(RUN_STARTED_VARIABLE);
        char *rest = "";
        long top_pid = run ? strtol(run, &rest, 10) : getpid();

        identity = (struct identity){.is_hosted = true, .leads_family = top_pid == getpid()};
        snprintf(identity.family, sizeof identity.family, "%ld-%lld", top_pid,
                 run ? strtoll(rest, NULL, 10) : (long long)clock_wall_ns());
        if (folder ? !path_format(identity.folder, "%s", folder)
                   : !getcwd(identity.folder, sizeof identity.folder))
            memcpy(identity.folder, ".", 2);
        set_state(SESSION_ARMED);
    }
    session_unlock(lock);
}

const struct identity *session_identity(void)
{
    return &identity;
}

bool session_is_child(void)
{
    struct session_lock lock = session_lock();
    bool is_child = identity.is_child;

    session_unlock(lock);
    return is_child;
}

void session_mark_as_child(void)
{
    struct session_lock lock = session_lock();

    identity.is_child = true;
    session_unlock(lock);
}

void session_detect(struct identity *detected, bool complains)
{
    launcher_detect(&detected->launcher);
    settings_from_environment(&detected->settings, complains && detected->launcher.rank <= 0);
    gethostname(detected->host, sizeof detected->host - 1);
}

static void get_spool_folder(char folder[PATH_MAX])
{
    path_format(folder, "%s", spool_path());
    path_to_parent(folder);
}

static void start_recording(void)
{
    bool is_new_family = !*identity.host || !identity.is_child;

    if (!*identity.host)
        session_detect(&identity, true);
    if (is_new_family && *identity.settings.categories && !*sites_categories())
        sites_set_categories(identity.settings.categories);
    clock_start(identity.settings.monotonic_clock);
    identity.start_ns = clock_steady_ns();
    spool_open(&identity, is_new_family);
    if (!identity.leads_family && *spool_path() && !family_enrol(spool_path(), identity.is_child) &&
        allowance_note_refusal(false))
        notice("a process of rank %d cannot join its trace: %s. Its events stay in %s",
               MAX(identity.launcher.rank, 0), strerror(errno), spool_path());
    facts_define_all();
    sites_define_all();
    images_define_all();
    stacks_define_all();
    set_state(SESSION_RECORDING);
    cpu_share_begin_locked();
}

static void start_if_armed(void *unused)
{
    struct session_lock lock = session_lock();

    (void)unused;
    if (session_state == SESSION_ARMED)
        start_recording();
    session_unlock(lock);
    sampling_start();
}

bool session_start(void)
{
    if (__atomic_load_n(&session_state, __ATOMIC_ACQUIRE) == SESSION_ARMED)
        call_on_own_stack(start_if_armed, NULL);
    return session_is_recording();
}

uint32_t session_started_generation(void)
{
    return session_start() ? session_generation_now() : 0;
}

void session_start_for_children(void)
{
    struct session_lock lock = session_lock();
    struct roster roster = {.fd = -1};
    struct rusage children;
    char folder[PATH_MAX];

    if (session_state == SESSION_ARMED && identity.leads_family &&
        getrusage(RUSAGE_CHILDREN, &children) == 0 && children.ru_minflt) {
        session_detect(&identity, false);
        if (settings_spool_folder(&identity.settings, identity.folder, identity.launcher.run,
                                  folder))
            family_locate_in(folder, &identity);
        roster_open(&roster, family_roster_path());
        *identity.host = '\0';
    }
    if (roster.has_forked_child)
        start_recording();
    roster_close(&roster);
    session_unlock(lock);
}

static void start_afresh(void)
{
    ring_detach_all();
    next_generation();
    spool_abandon(false);
    family_leave();
}

void session_start_for_mpi(void)
{
    struct session_lock lock = session_lock();

    identity.is_hosted = identity.has_mpi = identity.leads_family = true;
    identity.is_child = false;
    if (session_state == SESSION_OFF || session_state == SESSION_OVER) {
        start_afresh();
        *identity.host = '\0';
        set_state(SESSION_ARMED);
    }
    session_unlock(lock);
    session_start();
}

bool session_open(const struct identity *chosen)
{
    struct session_lock lock = session_lock();

    if (!chosen->is_child)
        start_afresh();
    identity = *chosen;
    sites_mute(false);
    if (identity.is_child)
        set_state(SESSION_ARMED);
    else
        start_recording();
    bool is_open = identity.is_child || *spool_path();
    if (!is_open) {
        lock.saved_errno = errno ? errno : EIO;
        set_state(SESSION_OFF);
    }
    session_unlock(lock);
    sampling_start();
    return is_open;
}

void session_close(void)
{
    struct session_lock lock = session_lock();

    start_afresh();
    set_state(SESSION_OFF);
    session_unlock(lock);
}

void session_identify(const struct launcher *launcher, const struct settings *settings)
{
    struct session_lock lock = session_lock();

    identity.launcher = *launcher;
    identity.settings = *settings;
    spool_identify(&identity);
    session_unlock(lock);
    sampling_start();
}

/* CLOCK_MONOTONIC is steered, so its relation to the ticks is renewed: once a second, and after
 * the first 17 minutes ever more rarely. */
void session_expect_loose_events(bool has_given_times)
{
    int64_t now_ns = has_given_times ? clock_steady_ns() : INT64_MIN;
    bool is_due = now_ns > __atomic_load_n(&steady_time_due_ns, __ATOMIC_RELAXED);

    if (!is_due && __atomic_load_n(&has_loose_events, __ATOMIC_RELAXED))
        return;
    struct session_lock lock = session_lock();
    if (session_is_recording() && !has_loose_events) {
        spool_set_property("loose", "1");
        __atomic_store_n(&has_loose_events, true, __ATOMIC_RELAXED);
    }
    if (session_is_recording() && is_due) {
        spool_relate_steady_time();
        __atomic_store_n(&steady_time_due_ns,
                         now_ns + MAX((now_ns - identity.start_ns) / 1024, 1000000000),
                         __ATOMIC_RELAXED);
    }
    session_unlock(lock);
}

void session_define(enum block_type type, const void *head, const void *tail, size_t tail_size)
{
    struct session_lock lock = session_lock();

    if (session_state == SESSION_RECORDING)
        spool_define(type, head, tail, tail_size);
    session_unlock(lock);
}

bool session_define_if_room(enum block_type type, const void *payload, size_t size)
{
    struct session_lock lock = session_lock();
    bool has_room = session_is_recording() && spool_has_room(size);

    if (has_room)
        spool_define(type, NULL, payload, size);
    session_unlock(lock);
    return has_room;
}

static int finish_spool(void)
{
    uint64_t dropped = ring_homeless_events();
    char text[24];

    spool_begin_closing(&identity);
    /* Without it, readers would pass over such events, and the first write of it may have failed.
     */
    if (has_loose_events)
        spool_set_property("loose", "1");
    snprintf(text, sizeof text, "%" PRIu64, dropped);
    if (dropped && spool_set_property("dropped", text))
        ring_forget_homeless_events(dropped);
    return spool_finish();
}

int session_stop(void)
{
    cpu_share_end();
    sources_settle(true);
    struct session_lock lock = session_lock();
    int fd = session_state == SESSION_RECORDING ? finish_spool() : -1;

    set_state(SESSION_OVER);
    session_unlock(lock);
    return fd;
}

void session_spool_folder(char folder[PATH_MAX])
{
    struct session_lock lock = session_lock();

    get_spool_folder(folder);
    session_unlock(lock);
}

uint64_t session_spool_size(void)
{
    struct session_lock lock = session_lock();
    uint64_t size = spool_size();

    session_unlock(lock);
    return size;
}

void session_delete_spool(void)
{
    struct session_lock lock = session_lock();

    spool_delete(&identity);
    session_unlock(lock);
}
