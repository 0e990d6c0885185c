#include "host/ending.h"

#include "base/files.h"
#include "base/own_stack.h"
#include "clock/clock.h"
#include "record/export.h"
#include "record/module.h"
#include "record/sampling.h"
#include "record/session.h"
#include "record/spool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Read at load time, since the program may change its environment. */
static long run_pid;
static int64_t run_start_ns; /* Unix time; of this process, if not under `run` */
static pid_t own_pid;
static stack_work *work_at_exit;

/* Rank 0 may be untraced or dead, so whoever comes first speaks. An earlier run may have had the
 * same folder. */
static bool is_first_to_announce(const char *mark)
{
    int64_t now_ns = clock_wall_ns();
    struct timespec now = {now_ns / 1000000000, now_ns % 1000000000};
    struct stat status;
    int fd = open(mark, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

    if (fd >= 0)
        close(fd);
    else if (errno == EEXIST && stat(mark, &status) == 0 &&
             file_changed_ns(&status) >= run_start_ns)
        return false;
    /* The file system's own clock is coarser. */
    utimensat(AT_FDCWD, mark, (struct timespec[]){now, now}, 0);
    return true;
}

void ending_announce_spools(const char *reason)
{
    static char folder[PATH_MAX], path[PATH_MAX];

    session_spool_folder(folder);
    if (*folder && path_format(path, "%s/.announced", folder) && is_first_to_announce(path))
        export_print_merge_command(reason);
}

static bool is_new(const char *folder, const char *name, const char *suffix)
{
    static char path[PATH_MAX];
    struct stat status;

    /* File times come from a coarser clock. */
    return *name && path_format(path, "%s/%s%s", *name == '/' ? "" : folder, name, suffix) &&
           stat(path, &status) == 0 && status.st_mtime >= run_start_ns / 1000000000 - 1;
}

/* The process that `run` became may be a script, whose child did the recording. */
static bool child_left_something(void)
{
    static struct settings settings;
    const char *folder = session_identity()->folder;
    struct rusage children;

    if (getrusage(RUSAGE_CHILDREN, &children) == 0 && !children.ru_minflt)
        return false;
    settings_from_environment(&settings, false);
    if (is_new(folder, settings.spool, ""))
        return true;
    if (*settings.output)
        return is_new(folder, settings.output, "") || is_new(folder, settings.output, ".spool");

    DIR *listing = opendir(folder);
    bool found = false;
    for (const struct dirent *entry; listing && !found && (entry = readdir(listing));)
        found = strncmp(entry->d_name, "merged-", 7) == 0 && is_new(folder, entry->d_name, "");
    if (listing)
        closedir(listing);
    return found;
}

bool ending_is_of_empty_run(void)
{
    return run_pid == getpid() && !child_left_something();
}

bool ending_is_within_limit(int64_t total_bytes, bool speaks)
{
    char reason[128];

    if ((uint64_t)total_bytes <= session_identity()->settings.gather_limit_bytes)
        return true;
    snprintf(reason, sizeof reason, "there are %" PRId64 " MB to gather, more than --gather-limit",
             (total_bytes + 999999) / 1000000);
    if (speaks)
        export_print_merge_command(reason);
    return false;
}

/* A launcher may record too, while its workers have ranks of their own. */
static bool has_spool_of_another_rank(const char *folder)
{
    DIR *listing = opendir(folder);
    bool found = false;

    for (const struct dirent *entry; listing && !found && (entry = readdir(listing));)
        found = text_ends_with(entry->d_name, SPOOL_EXTENSION) &&
                strncmp(entry->d_name, "rank-0.", 7) != 0;
    if (listing)
        closedir(listing);
    return found;
}

/* For a process that recorded spans, but ran no MPI that we trace. */
static void finish_without_mpi(const char *folder)
{
    const struct identity *identity = session_identity();
    const struct launcher *launcher = &identity->launcher;
    bool has_peers = launcher->rank > 0 || (launcher->rank == 0 && launcher->world_size != 1);

    if (!identity->leads_family && (identity->is_child || spool_has_recording_ancestor())) {
        export_finish_hosted();
        return;
    }
    if (identity->leads_family && !has_peers && !identity->settings.no_gather &&
        !has_spool_of_another_rank(folder)) {
        if (ending_is_within_limit((int64_t)session_spool_size(), true))
            export_finish_hosted();
        else
            session_stop();
        return;
    }
    session_stop();
    const char *reason = identity->settings.no_gather
                             ? "--no-gather is set"
                             : "these processes have no MPI to gather with";
    if (launcher->rank <= 0)
        ending_announce_spools(reason);
}

/* Then it has to write the trace, even if it has recorded nothing itself. */
static bool may_be_last_of_family(void)
{
    const struct identity *identity = session_identity();

    return identity->is_child && *identity->host && !identity->has_mpi;
}

enum ending ending_finish(void)
{
    struct launcher launcher;
    char folder[PATH_MAX];

    if (!session_identity()->is_hosted || sampling_yield_to_child())
        return ENDED;
    session_spool_folder(folder);
    if (*folder || may_be_last_of_family()) {
        finish_without_mpi(folder);
        return ENDED;
    }
    if (getpid() != own_pid || *session_identity()->host)
        return ENDED;
    launcher_detect(&launcher);
    return launcher.rank > 0 ? ENDED : ENDED_EMPTY;
}

static void load_module_if_needed(void *unused)
{
    const char *problem;

    (void)unused;
    session_start_for_children();
    if (session_spool_size() || may_be_last_of_family())
        module_load(&problem);
}

void ending_prepare(void)
{
    call_on_own_stack(load_module_if_needed, NULL);
}

static void call_at_exit(int status, void *unused)
{
    (void)status, (void)unused;
    call_on_own_stack(work_at_exit, NULL);
}

void ending_arrange(stack_work *at_exit)
{
    const char *started = getenv(RUN_STARTED_VARIABLE);
    char *rest = NULL;

    work_at_exit = at_exit;
    own_pid = getpid();
    run_pid = started ? strtol(started, &rest, 10) : 0;
    run_start_ns = rest ? strtoll(rest, NULL, 10) : clock_wall_ns();
    /* Unlike atexit, this runs after all destructors, one of which may still call MPI_Finalize. */
    on_exit(call_at_exit, NULL);
    sampling_start_for_program();
}
