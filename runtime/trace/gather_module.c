#include "trace/gather_module.h"

#include "base/files.h"
#include "trace/pipeline/pipeline.h"
#include "trace/spool/spool_reader.h"
#include "trace/thread_team.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool complete_process(struct process *process, const struct team *team,
                             const struct gather_request *request)
{
    process->rank = team->member;
    process->world_size = team->world_size;
    process->finished = true;
    process->dropped += request->dropped;
    if (!request->team)
        return true;
    process->clock_id = request->clock_id;
    process->clock_owner = request->clock_owner;
    process->calibration = request->calibration;
    snprintf(process->host, sizeof process->host, "%s", request->host);
    snprintf(process->id, sizeof process->id, "%s", request->id);
    process->markers.count = 0;
    for (size_t i = 0; i < request->marker_count; i++)
        if (!ARRAY_PUSH(process->markers, request->markers[i]))
            return false;
    return true;
}

static const char *shortest_name(const char *path)
{
    char folder[PATH_MAX];
    size_t length = getcwd(folder, sizeof folder) ? strlen(folder) : 0;

    return length && strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1
                                                                               : path;
}

struct gathering {
    const struct gather_request *request;
    enum gather_result result;
};

static void gather(struct team *team, void *context)
{
    struct gathering *gathering = context;
    const struct gather_request *request = gathering->request;
    char error[ERROR_SIZE];
    struct reader *opened = spool_reader_open(request->spool_fd, error);
    struct reader *reader =
        opened && complete_process(&opened->process, team, request) ? opened : NULL;
    struct pipeline_input input = {.readers = &reader,
                                   .reader_count = 1,
                                   .output_path = request->output_path,
                                   .layout = request->layout};
    struct summary summary = {0};

    if (!opened && strcmp(error, OUT_OF_MEMORY) != 0)
        notice("rank %d cannot read its spool: %s", team->member, error);
    bool written = pipeline_run(team, &input, &summary, error);
    if (team->member == 0 && written)
        summary_print(&summary, shortest_name(request->output_path),
                      shortest_name(request->spool_folder), notice);
    else if (team->member == 0)
        notice("%s", error);
    if (opened)
        opened->close(opened);

    int64_t is_too_large = summary_is_too_large_to_view(&summary);
    team->exchange(team, &(struct exchange){.values = &is_too_large, .value_count = 1});
    gathering->result = !written       ? GATHER_FAILED
                        : is_too_large ? GATHER_TOO_LARGE_TO_VIEW
                                       : GATHER_DONE;
}

enum gather_result gather_module_run(const struct gather_request *request)
{
    struct gathering gathering = {request, GATHER_FAILED};

    if (request->team)
        gather(request->team, &gathering);
    else
        thread_team_run(&(struct team){.size = 1, .world_size = 1}, gather, &gathering);
    return gathering.result;
}
