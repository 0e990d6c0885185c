#include "mpi/job/gather.h"

#include "base/files.h"
#include "base/notice.h"
#include "mpi/job/clock_sync.h"
#include "mpi/job/rank_team.h"
#include "record/export/kept_spools.h"
#include "record/family.h"
#include "record/ring.h"
#include "record/session/module.h"
#include "record/session/session.h"
#include "record/spool.h"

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

static void gather_with(struct rank_team *team, struct gather_request *request, const char *problem)
{
    const struct gather_module *module = module_load(&problem);
    struct roster roster;

    roster_open(&roster, family_roster_path());
    if (roster.is_incomplete)
        problem = OUT_OF_MEMORY;
    request->team = &team->team;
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
    int64_t own_bytes = (int64_t)session_spool_size(), total_bytes = 0;
    int rank = 0;

    REAL(Comm_rank)(comm, &rank);
    REAL(Allreduce)(&own_bytes, &total_bytes, 1, MPI_INT64_T, MPI_SUM, comm);
    if (!is_within_gather_limit(total_bytes, rank == 0))
        return;

    if (!rank_team_start(&team, comm))
        problem = OUT_OF_MEMORY;
    gather_with(&team, &request, problem);
    rank_team_free(&team);
}
