#include "host/at_exit.h"

#include "base/files.h"
#include "base/loaded_libraries.h"
#include "base/notice.h"
#include "record/export/ending.h"
#include "record/session/module.h"
#include "record/session/sampled_program.h"
#include "record/session/session.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static pid_t own_pid;
static stack_work *work_at_exit;

static bool is_new(const char *folder, const char *name, const char *suffix)
{
    static char path[PATH_MAX];
    struct stat status;

    /* File times come from a coarser clock. */
    return *name && path_format(path, "%s/%s%s", *name == '/' ? "" : folder, name, suffix) &&
           stat(path, &status) == 0 &&
           status.st_mtime >= session_identity()->run_start_ns / 1000000000 - 1;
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

bool at_exit_run_is_empty(void)
{
    return session_identity()->run_pid == getpid() && !child_left_something();
}

bool at_exit_explain_empty_torch_run(void)
{
    if (!library_is_loaded("libtorch_python"))
        return false;
    if (at_exit_run_is_empty())
        notice("nothing was recorded: we saw no span from %s, and no work of PyTorch's",
               program_invocation_short_name);
    return true;
}

/* Then it has to write the trace, even if it has recorded nothing itself. */
static bool may_be_last_of_family(void)
{
    const struct identity *identity = session_identity();

    return identity->is_child && identity->is_detected && !identity->has_mpi;
}

bool at_exit_finish(void)
{
    struct launcher launcher;
    char folder[PATH_MAX];

    if (!session_identity()->is_hosted)
        return false;
    session_spool_folder(folder);
    if (*folder || may_be_last_of_family()) {
        ending_of_hosted_session();
        return false;
    }
    if (getpid() != own_pid || session_identity()->is_detected ||
        session_identity()->is_in_torch_job)
        return false;
    launcher_detect(&launcher);
    return launcher.rank <= 0;
}

static void load_module_if_needed(void *unused)
{
    const char *problem;

    (void)unused;
    if (session_identity()->is_in_torch_job)
        return;
    session_start_for_children();
    if (session_spool_size() || may_be_last_of_family())
        IGNORE(module_load(&problem));
}

void at_exit_prepare(void)
{
    call_on_own_stack(load_module_if_needed, NULL);
}

static void call_at_exit(int status, void *unused)
{
    (void)status, (void)unused;
    call_on_own_stack(work_at_exit, NULL);
}

void at_exit_arrange(stack_work *at_exit)
{
    work_at_exit = at_exit;
    own_pid = getpid();
    /* Unlike atexit, this runs after all destructors, one of which may still call MPI_Finalize. */
    on_exit(call_at_exit, NULL);
    sampled_program_start();
}
