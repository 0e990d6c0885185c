#include "mpi/gather.h"

#include "base/files.h"
#include "base/notice.h"
#include "mpi/clock_sync.h"
#include "mpi/farewell.h"
#include "mpi/rank_team.h"
#include "record/ring.h"
#include "record/session.h"
#include "trace/gather_module.h"

#include <dlfcn.h>
#include <stdlib.h>

typedef bool module_entry(const struct gather_request *request);

static char module_path[PATH_MAX];

void gather_locate_module(void)
{
    char folder[PATH_MAX];
    Dl_info self;

    if (!dladdr(module_path, &self) || !realpath(self.dli_fname, folder))
        return;
    path_to_parent(folder);
    path_format(module_path, "%s/" GATHER_MODULE_FILE, folder);
}

static module_entry *load_module(const char **problem)
{
    void *module = dlopen(*module_path ? module_path : GATHER_MODULE_FILE, RTLD_NOW | RTLD_LOCAL);
    module_entry *entry = module ? (module_entry *)dlsym(module, GATHER_MODULE_ENTRY) : NULL;

    if (!entry)
        *problem = dlerror();
    return entry;
}

/* Agrees before anyone acts. The lowest rank with a problem names it. */
static bool all_are_ready(MPI_Comm comm, int rank, const char *problem)
{
    int64_t own = problem ? INT64_MAX - rank : 0, highest = own;

    REAL(Allreduce)(&own, &highest, 1, MPI_INT64_T, MPI_MAX, comm);
    if (problem && own == highest)
        notice("rank %d cannot take part in writing the trace: %s", rank, problem);
    return !highest;
}

void gather_trace(MPI_Comm comm)
{
    static char output_path[PATH_MAX];
    const struct identity *identity = session_identity();
    const struct settings *settings = &identity->settings;
    const struct clock_facts *clock = clock_sync_facts();
    struct rank_team team;
    struct gather_request request = {
        .team = &team.team,
        .spool_fd = session_stop(),
        .output_path = output_path,
        .layout = settings->layout,
        .id = *settings->id ? settings->id : identity->launcher.run,
        .host = identity->host,
        .dropped = ring_homeless_events(),
        .clock_id = clock->id,
        .clock_owner = clock->owner,
        .calibration = clock->calibration,
        .markers = clock->markers.items,
        .marker_count = clock->markers.count,
    };
    const char *problem = NULL;
    module_entry *run = load_module(&problem);

    if (!rank_team_start(&team, comm))
        problem = OUT_OF_MEMORY;
    if (!settings_output_path(settings, identity->folder, identity->launcher.run, output_path))
        problem = "the output's path is too long";
    bool written = all_are_ready(comm, team.team.member, problem) && run && run(&request);
    rank_team_free(&team);

    if (written && !settings->keep_spool)
        session_delete_spool();
    if (!written && team.team.member == 0)
        farewell_print_merge_command("the trace was not written");
}
