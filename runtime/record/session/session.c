#include "record/session/session.h"

#include "base/files.h"
#include "base/notice.h"
#include "base/own_stack.h"
#include "clock/clock.h"
#include "record/allowance.h"
#include "record/facts.h"
#include "record/family.h"
#include "record/images.h"
#include "record/python.h"
#include "record/ring.h"
#include "record/session/cpu_share.h"
#include "record/session/other_threads.h"
#include "record/session/sampling.h"
#include "record/session/sources.h"
#include "record/sites.h"
#include "record/spool.h"
#include "record/stacks.h"
#include "spool/format/family_format.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static void set_state(enum session_state state)
{
    session_set_state(state, sites_are_filtered());
}

static void hold_family_lock(void *unused)
{
    (void)unused;
    IGNORE(family_hold_lock(true));
}

/* An MPI rank does not wait for its children, so it need not know that they live. */
static void prepare_for_child(void)
{
    const struct identity *identity = session_identity();

    if (!session_is_recording())
        return;
    struct session_lock lock = session_lock();
    if (session_is_recording() && !identity->has_mpi)
        call_on_own_stack(hold_family_lock, NULL);
    session_unlock(lock);
}

/* The spool is the parent's, so the child starts its own at its first event. */
static void become_child(void)
{
    struct identity *identity = session_identity_to_change();
    bool is_traced = session_state == SESSION_ARMED || session_state == SESSION_RECORDING;

    session_reset_lock();
    struct session_lock lock = session_lock();
    identity->is_child = is_traced;
    identity->leads_family = false;
    set_state(is_traced ? SESSION_ARMED : SESSION_OFF);
    session_next_generation();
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
    struct identity *identity = session_identity_to_change();
    struct session_lock lock = session_lock();

    if (session_state == SESSION_OFF) {
        /* The program may change folder and environment before its first event. */
        const char *folder = getenv(RUN_FOLDER_VARIABLE), *run = getenv(RUN_STARTED_VARIABLE);
        char *rest = "";
        long top_pid = run ? strtol(run, &rest, 10) : getpid();
        int64_t start_ns = run ? strtoll(rest, NULL, 10) : clock_wall_ns();

        *identity = (struct identity){.run_start_ns = start_ns,
                                      .run_pid = run ? (pid_t)top_pid : 0,
                                      .is_hosted = true,
                                      .leads_family = top_pid == getpid()};
        snprintf(identity->family, sizeof identity->family, "%ld-%" PRId64, top_pid, start_ns);
        if (folder ? !path_format(identity->folder, "%s", folder)
                   : !getcwd(identity->folder, sizeof identity->folder))
            memcpy(identity->folder, ".", 2);
        set_state(SESSION_ARMED);
    }
    session_unlock(lock);
}

bool session_is_child(void)
{
    const struct identity *identity = session_identity();
    struct session_lock lock = session_lock();
    bool is_child = identity->is_child;

    session_unlock(lock);
    return is_child;
}

void session_mark_as_child(void)
{
    struct identity *identity = session_identity_to_change();
    struct session_lock lock = session_lock();

    identity->is_child = true;
    session_unlock(lock);
}

void session_detect(struct identity *detected, bool complains)
{
    const char *family_of_rank = getenv(PARENT_FAMILY_VARIABLE);

    launcher_detect(&detected->launcher);
    settings_from_environment(&detected->settings, complains && detected->launcher.rank <= 0);
    gethostname(detected->host, sizeof detected->host - 1);
    if (detected->is_hosted && family_of_rank) {
        detected->is_in_torch_job = true;
        snprintf(detected->family, sizeof detected->family, "%s", family_of_rank);
    }
    detected->is_detected = true;
}

static void start_recording(void)
{
    struct identity *identity = session_identity_to_change();
    bool is_new_family = !identity->is_detected || !identity->is_child;

    if (!identity->is_detected)
        session_detect(identity, true);
    if (is_new_family && *identity->settings.categories && !*sites_categories())
        IGNORE(sites_set_categories(identity->settings.categories));
    clock_start(identity->settings.monotonic_clock);
    identity->start_ns = clock_steady_ns();
    spool_open(identity, is_new_family);
    if (!identity->leads_family && *spool_path() &&
        !family_enrol(spool_path(), identity->is_child) && allowance_note_refusal(false))
        notice("a process of rank %d cannot join its trace: %s. Its events stay in %s",
               MAX(identity->launcher.rank, 0), strerror(errno), spool_path());
    facts_define_all();
    sites_define_all();
    images_define_all();
    python_define_all();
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

bool session_has_started(void)
{
    return session_is_recording();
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
    struct identity *identity = session_identity_to_change();
    struct session_lock lock = session_lock();
    struct roster roster = {.fd = -1};
    struct rusage children;
    char folder[PATH_MAX];

    if (session_state == SESSION_ARMED && identity->leads_family &&
        getrusage(RUSAGE_CHILDREN, &children) == 0 && children.ru_minflt) {
        session_detect(identity, false);
        if (settings_spool_folder(&identity->settings, identity->folder, identity->launcher.run,
                                  folder))
            family_locate_in(folder, identity);
        roster_open(&roster, family_roster_path());
        identity->is_detected = false;
    }
    if (roster.has_forked_child)
        start_recording();
    roster_close(&roster);
    session_unlock(lock);
}

static void start_afresh(void)
{
    ring_detach_all();
    session_next_generation();
    spool_abandon(false);
    family_leave();
}

void session_start_for_mpi(void)
{
    struct identity *identity = session_identity_to_change();
    struct session_lock lock = session_lock();

    identity->is_hosted = identity->has_mpi = identity->leads_family = true;
    identity->is_child = false;
    if (session_state == SESSION_OFF || session_state == SESSION_OVER) {
        start_afresh();
        identity->is_detected = false;
        set_state(SESSION_ARMED);
    }
    other_threads_expect_mpi();
    session_unlock(lock);
    session_start();
}

void session_start_for_torch(int32_t rank, int32_t world_size, const char *run)
{
    struct identity *identity = session_identity_to_change();
    struct session_lock lock = session_lock();
    char folder[PATH_MAX];

    if (!identity->is_detected)
        session_detect(identity, true);
    identity->launcher.rank = rank;
    identity->launcher.world_size = world_size;
    if (run)
        snprintf(identity->launcher.run, sizeof identity->launcher.run, "%s", run);
    /* One `run` may start several jobs at once, whose ranks have the same numbers. */
    char *own_part = strchrnul(identity->family, FAMILY_OF_RANK_MARK);
    snprintf(own_part, sizeof identity->family - (size_t)(own_part - identity->family), "%c%d",
             FAMILY_OF_RANK_MARK, (int)getpid());
    identity->is_in_torch_job = identity->leads_family = true;
    identity->is_child = false;
    if (session_is_recording()) {
        spool_identify(identity);
        path_format(folder, "%s", spool_path());
        path_to_parent(folder);
        family_leave();
        family_locate_in(folder, identity);
    } else if (session_state == SESSION_ARMED) {
        family_leave();
        start_recording();
    }
    session_unlock(lock);
    sampling_start();
}

void session_leave_to_torch(void)
{
    struct session_lock lock = session_lock();

    session_identity_to_change()->is_in_torch_job = true;
    session_unlock(lock);
    session_stop();
}

bool session_open(const struct identity *chosen)
{
    struct identity *identity = session_identity_to_change();
    struct session_lock lock = session_lock();

    if (!chosen->is_child)
        start_afresh();
    *identity = *chosen;
    sites_mute(false);
    if (identity->is_child)
        set_state(SESSION_ARMED);
    else
        start_recording();
    bool is_open = identity->is_child || *spool_path();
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
    struct identity *identity = session_identity_to_change();
    struct session_lock lock = session_lock();

    identity->launcher = *launcher;
    identity->settings = *settings;
    spool_identify(identity);
    session_unlock(lock);
    sampling_start();
}

static int finish_spool(void)
{
    const struct identity *identity = session_identity();
    uint64_t dropped = ring_homeless_events();
    uint64_t unrecorded = identity->is_child ? 0 : allowance_take_unrecorded();
    char text[24];

    if (unrecorded)
        facts_set(rankweave_int(UNRECORDED_FACT, (int64_t)unrecorded));
    if (spool_begin_closing(identity) || unrecorded)
        facts_write();
    /* Readers look for unordered events only if this is set, and its first write may have failed.
     */
    if (session_has_unordered_events())
        spool_set_property("loose", "1");
    snprintf(text, sizeof text, "%" PRIu64, dropped);
    if (dropped && spool_set_property("dropped", text))
        ring_forget_homeless_events(dropped);
    return spool_finish();
}

int session_stop(void)
{
    cpu_share_end();
    sources_flush(true);
    struct session_lock lock = session_lock();
    int fd = session_state == SESSION_RECORDING ? finish_spool() : -1;

    set_state(SESSION_OVER);
    session_unlock(lock);
    return fd;
}
