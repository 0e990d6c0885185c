#include "mpi/job/gather.h"

#include "base/files.h"
#include "base/local_ranks.h"
#include "base/notice.h"
#include "mpi/job/clock_sync.h"
#include "mpi/job/rank_team.h"
#include "record/export/kept_spools.h"
#include "record/family.h"
#include "record/ring.h"
#include "record/session/module.h"
#include "record/session/session.h"
#include "record/spool.h"

#include <unistd.h>

/* Agrees before anyone acts. The lowest rank with a problem names it. */
static bool all_are_ready(MPI_Comm comm, int rank, const char *problem)
{
    int64_t own = problem ? INT64_MAX - rank : 0, highest = own;

    REAL(Allreduce)(&own, &highest, 1, MPI_INT64_T, MPI_MAX, comm);
    if (problem && own == highest)
        notice("rank %d cannot take part in writing the trace: %s", rank, problem);
    return !highest;
}

/* Ends recording. False if the output has no usable path. */
static bool prepare(struct gather_request *request)
{
    static char output_path[PATH_MAX], written_path[PATH_MAX], spool_folder[PATH_MAX];
    const struct identity *identity = session_identity();
    const struct settings *settings = &identity->settings;
    const struct clock_facts *clock = clock_sync_facts();

    *request = (struct gather_request){
        .spool_fd = session_stop(),
        .spool_folder = spool_folder,
        .output_path = output_path,
        .keeps_existing = !*settings->output,
        .written_path = written_path,
        .as_array = settings->as_array,
        .gather_limit_bytes = MAX(settings->gather_limit_bytes, 1),
        .wants_verdict = !settings->no_verdict,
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
    session_spool_folder(spool_folder);
    return settings_output_path(settings, identity->folder, identity->launcher.run, output_path);
}

/* As if all hosts were like the most crowded one. */
static int32_t count_cores(const struct rank_team *team)
{
    long cores = MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
    int64_t own = MAX((local_rank_count() + cores - 1) / cores, 1), ranks_per_core = own;

    REAL(Allreduce)(&own, &ranks_per_core, 1, MPI_INT64_T, MPI_MAX, team->comm);
    return (int32_t)MAX(team->team.size / ranks_per_core, 1);
}

static void gather_with(struct rank_team *team, struct gather_request *request, const char *problem)
{
    const struct gather_module *module = module_load(&problem);
    struct roster roster;

    roster_open(&roster, family_roster_path());
    if (roster.is_incomplete)
        problem = OUT_OF_MEMORY;
    request->team = &team->team;
    request->cores = count_cores(team);
    request->child_paths = roster.children.items;
    request->child_count = roster.children.count;
    enum gather_result result = all_are_ready(team->comm, team->team.member, problem) && module
                                    ? module->gather(request)
                                    : GATHER_FAILED;
    if (result == GATHER_DONE && !session_identity()->settings.keep_spool) {
        roster_delete(&roster, spool_own_folders(session_identity()));
        session_delete_spool();
    }
    if (result == GATHER_FAILED && team->team.member == 0)
        kept_spools_explain("the trace was not written");
    roster_close(&roster);
}

void gather_trace(MPI_Comm comm)
{
    struct gather_request request;
    struct rank_team team;
    const char *problem = prepare(&request) ? NULL : "the output's path is too long";

    if (!rank_team_start(&team, comm))
        problem = OUT_OF_MEMORY;
    gather_with(&team, &request, problem);
    rank_team_free(&team);
}
