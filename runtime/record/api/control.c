/* The public functions that switch tracing on and off, and those for language bindings. */
#include <rankweave.h>

#include "base/notice.h"
#include "base/own_stack.h"
#include "clock/clock.h"
#include "record/api/hosting.h"
#include "record/api/invitation.h"
#include "record/export/ending.h"
#include "record/export/export.h"
#include "record/family.h"
#include "record/session/module.h"
#include "record/session/session.h"
#include "record/session/sources.h"
#include "record/sites.h"
#include "record/spool.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define HOSTED_INVITATION "run:"

/* Writing a trace takes long, and other threads record meanwhile, so this is not the session's
 * lock. It reports a thread that comes back from a signal handler. */
static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static struct destination destination;
static bool is_enabled_by_program, is_muted;
static unsigned sessions_opened;

/* Returns 0 or an errno value. */
typedef int control_action(void *argument);

struct control {
    control_action *action;
    void *argument;
    int result;
};

static void act_under_lock(void *context)
{
    struct control *control = context;

    if (pthread_mutex_lock(&mutex) != 0)
        return;
    control->result = control->action(control->argument);
    pthread_mutex_unlock(&mutex);
}

static int control(control_action *action, void *argument)
{
    struct control control = {action, argument, EDEADLK};
    int saved_errno = errno, cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    call_on_own_stack(act_under_lock, &control);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    return control.result;
}

static bool is_hosted(void)
{
    return RANKWEAVE_PRIVATE_IS_ON && session_identity()->is_hosted;
}

static bool has_own_session(void)
{
    return RANKWEAVE_PRIVATE_IS_ON && !session_identity()->is_hosted;
}

/* Under `run`, the program only switches its own events. MPI calls go on being recorded. */
static void mute(bool muted)
{
    struct session_lock lock = session_lock();

    __atomic_store_n(&is_muted, muted, __ATOMIC_RELAXED);
    sites_mute(muted);
    if (sites_are_filtered())
        session_forbid_quick_spans();
    session_unlock(lock);
}

static const char *output_from_environment(void)
{
    const char *path = getenv("RANKWEAVE_OUTPUT");

    return path && *path ? path : NULL;
}

/* A name that the program has not chosen replaces no trace of another rank, nor an earlier one of
 * this process. */
static bool choose_path(const struct identity *identity, const char *path, bool is_default,
                        const char *ending)
{
    char rank[32] = "", number[32] = "";

    if (is_default && !destination.appends) {
        if (identity->launcher.rank >= 0 && identity->launcher.world_size != 1)
            snprintf(rank, sizeof rank, ".rank-%d", identity->launcher.rank);
        if (sessions_opened)
            snprintf(number, sizeof number, "-%u", sessions_opened + 1);
    }
    destination.keeps_existing = !path && !destination.appends;
    if (!path)
        return path_format(destination.path, "%s/%s%s.trace%s", identity->folder, spool_program(),
                           rank, ending);
    int stem = (int)strnlen(path, PATH_MAX) - (is_default ? (int)strlen(ending) : 0);
    return path_format(destination.path, "%s%s%.*s%s%s%s", *path == '/' ? "" : identity->folder,
                       *path == '/' ? "" : "/", stem, path, rank, number, path + stem);
}

static void identify_as_leader(struct identity *identity)
{
    struct launcher *launcher = &identity->launcher;

    *identity = (struct identity){
        .run_start_ns = session_identity()->run_start_ns ?: clock_wall_ns(), .leads_family = true};
    session_detect(identity, true);
    if (!getcwd(identity->folder, sizeof identity->folder))
        memcpy(identity->folder, ".", 2);
    snprintf(identity->family, sizeof identity->family, "%d-%lld", (int)getpid(),
             (long long)clock_wall_ns());
    size_t length = strnlen(launcher->run, 100);
    if (sessions_opened)
        snprintf(launcher->run + length, sizeof launcher->run - length, "-%u", sessions_opened + 1);
}

/* With `fd` at -1 the trace goes to `path`. */
static int open_session(const char *path, bool is_default, int fd, rankweave_format format)
{
    static const struct {
        enum trace_format format;
        const char *ending;
    } formats[] = {
        [RANKWEAVE_FORMAT_JSON] = {FORMAT_JSON, ".json"},
        [RANKWEAVE_FORMAT_JSON_GZIP] = {FORMAT_JSON_GZIP, ".json.gz"},
        [RANKWEAVE_FORMAT_JSON_ARRAY] = {FORMAT_JSON, ".json"},
        [RANKWEAVE_FORMAT_PERFETTO] = {FORMAT_PERFETTO, ".pftrace"},
        [RANKWEAVE_FORMAT_NATIVE] = {FORMAT_NATIVE, ".rwv"},
    };
    static struct identity identity;
    struct settings *settings = &identity.settings;
    const char *problem;

    if ((unsigned)format >= COUNT_OF(formats) || (path && !*path))
        return EINVAL;
    if (!module_load(&problem)) {
        notice("cannot enable tracing: %s", problem);
        return ELIBACC;
    }
    /* After MPI_Finalize, the job's trace was the first. */
    sessions_opened = MAX(sessions_opened, (unsigned)session_identity()->is_hosted);
    export_forget_session();
    ending_for_late_children(&destination);
    destination_close(&destination);
    destination = (struct destination){formats[format].format,
                                       format == RANKWEAVE_FORMAT_JSON_ARRAY, .file.fd = -1};
    identify_as_leader(&identity);
    int error = fd >= 0 ? destination_open_fd(&destination, fd)
                : choose_path(&identity, path, is_default, formats[format].ending)
                    ? destination_open_path(&destination)
                    : errno;
    memcpy(settings->output, destination.path, sizeof settings->output);
    if (!error && !session_open(&identity))
        error = errno;
    sessions_opened += !error;
    return error;
}

static int refusal(void)
{
    return !rankweave_is_controllable()                                ? EPERM
           : __atomic_load_n(&is_enabled_by_program, __ATOMIC_RELAXED) ? EALREADY
                                                                       : 0;
}

struct output_choice {
    const char *path;
    bool is_default;
    int fd;
    rankweave_format format;
};

static int enable_for(void *argument)
{
    const struct output_choice *output = argument;
    int error = refusal();

    if (!error && !is_hosted())
        error = open_session(output->path, output->is_default, output->fd, output->format);
    if (!error) {
        mute(false);
        __atomic_store_n(&is_enabled_by_program, true, __ATOMIC_RELAXED);
    }
    return error;
}

static int enable(const char *path, bool is_default, int fd, rankweave_format format)
{
    return control(enable_for, &(struct output_choice){path, is_default, fd, format});
}

int rankweave_enable(const char *path)
{
    static const rankweave_format formats[] = {
        [FORMAT_NONE] = (rankweave_format)-1,
        [FORMAT_JSON] = RANKWEAVE_FORMAT_JSON,
        [FORMAT_JSON_GZIP] = RANKWEAVE_FORMAT_JSON_GZIP,
        [FORMAT_NATIVE] = RANKWEAVE_FORMAT_NATIVE,
        [FORMAT_PERFETTO] = RANKWEAVE_FORMAT_PERFETTO,
    };
    _Static_assert(COUNT_OF(formats) == FORMAT_COUNT, "every format needs a row");
    const char *name = path ? path : output_from_environment();

    return enable(name, !path, -1, formats[name ? format_of_name(name, NULL) : FORMAT_JSON]);
}

int rankweave_enable_as(const char *path, rankweave_format format)
{
    return enable(path, !path, -1, format);
}

int rankweave_enable_fd(int fd, rankweave_format format)
{
    return fd < 0 ? EBADF : enable(NULL, false, fd, format);
}

static int close_session(void)
{
    int error = ending_of_session(&destination);

    session_close();
    /* Its reader waits for the end of a pipe. */
    if (!destination_can_be_rewritten(&destination))
        destination_close(&destination);
    return error;
}

static int disable(void *unused)
{
    int error = 0;

    (void)unused;
    if (is_hosted())
        mute(true);
    else if (has_own_session())
        error = close_session();
    __atomic_store_n(&is_enabled_by_program, false, __ATOMIC_RELAXED);
    return error;
}

int rankweave_disable(void)
{
    return rankweave_is_controllable() ? control(disable, NULL) : EPERM;
}

static int flush(void *unused)
{
    (void)unused;
    sources_flush(false);
    return has_own_session() ? export_flush(&destination) : 0;
}

int rankweave_flush(void)
{
    return control(flush, NULL);
}

int rankweave_is_enabled(void)
{
    return RANKWEAVE_PRIVATE_IS_ON && !__atomic_load_n(&is_muted, __ATOMIC_RELAXED);
}

int rankweave_can_enable(void)
{
    return !refusal();
}

int rankweave_is_controllable(void)
{
    return !session_is_child();
}

int rankweave_set_categories(const char *list)
{
    struct session_lock lock = session_lock();
    bool fits = sites_set_categories(list ? list : "");

    if (sites_are_filtered())
        session_forbid_quick_spans();
    session_unlock(lock);
    return fits ? 0 : E2BIG;
}

static int drain(void *events)
{
    sources_flush(false);
    *(char **)events = RANKWEAVE_PRIVATE_IS_ON ? export_drain() : NULL;
    return 0;
}

char *rankweave_drain(void)
{
    char *events = NULL;

    control(drain, &events);
    return events;
}

static int add_events(void *argument)
{
    const char *json = argument;
    const char *problem;
    const struct gather_module *module = module_load(&problem);
    size_t size = json ? strnlen(json, BLOCK_PAYLOAD_LIMIT + 1) : 0;
    int error = !module                      ? ELIBACC
                : !size                      ? EINVAL
                : size > BLOCK_PAYLOAD_LIMIT ? E2BIG
                                             : module->check_events(json, size);

    if (error || !session_start())
        return error;
    session_expect_unordered_events(true);
    return session_define_if_room(BLOCK_ADDED_EVENTS, json, size) ? 0 : ENOSPC;
}

int rankweave_add_events(const char *json)
{
    return rankweave_is_enabled() ? control(add_events, (void *)json) : 0;
}

static int invite(void *argument)
{
    char **invitation = argument;
    struct session_lock lock = session_lock();

    if (has_own_session() && family_hold_lock(true))
        *invitation = invitation_write(&destination);
    if (is_hosted() &&
        asprintf(invitation, HOSTED_INVITATION "%d%s", is_muted, sites_categories()) < 0)
        *invitation = NULL;
    session_unlock(lock);
    return 0;
}

char *hosting_invitation(void)
{
    char *invitation = NULL;

    control(invite, &invitation);
    return invitation;
}

static int join(const char *at)
{
    static struct identity identity;
    static char roster[PATH_MAX], categories[SETTING_TEXT_SIZE];
    const char *problem;

    identify_as_leader(&identity);
    identity.leads_family = false;
    identity.is_child = true;
    invitation_read(at, &destination, &identity, roster, categories);
    if (!module_load(&problem))
        return ELIBACC;
    family_locate(roster);
    if (!family_hold_lock(false))
        return errno;
    rankweave_set_categories(categories);
    return session_open(&identity) ? 0 : errno;
}

/* Under `run`, a process is in the trace already. It takes on the rest of what a fork gives. */
static int join_hosted(const char *at)
{
    if (!is_hosted() || !*at)
        return 0;
    session_mark_as_child();
    mute(*at == '1');
    return rankweave_set_categories(at + 1);
}

static int accept_invitation(void *argument)
{
    const char *invitation = argument;

    if (strncmp(invitation, HOSTED_INVITATION, strlen(HOSTED_INVITATION)) == 0)
        return join_hosted(invitation + strlen(HOSTED_INVITATION));
    return RANKWEAVE_PRIVATE_IS_ON ? EALREADY : join(invitation);
}

int hosting_join(const char *invitation)
{
    return control(accept_invitation, (void *)invitation);
}

void hosting_set_program(const char *name)
{
    struct session_lock lock = session_lock();

    spool_set_program(name);
    session_unlock(lock);
}

static int finish_own_session(void *unused)
{
    (void)unused;
    if (has_own_session())
        close_session();
    else if (!RANKWEAVE_PRIVATE_IS_ON)
        ending_for_late_children(&destination);
    return 0;
}

/* As a destructor, this runs after those of all that is linked to us. */
__attribute__((destructor)) static void finish_at_exit(void)
{
    if (has_own_session() || destination.format)
        control(finish_own_session, NULL);
}

static int finish_hosted_child(void *unused)
{
    (void)unused;
    ending_of_hosted_session();
    return 0;
}

void hosting_leave(void)
{
    finish_at_exit();
    if (is_hosted() && !session_identity()->leads_family)
        control(finish_hosted_child, NULL);
}

static void become_child(void)
{
    mutex = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    is_enabled_by_program = false;
    export_forget_parent();
    ending_forget_parent();
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, become_child);
}
