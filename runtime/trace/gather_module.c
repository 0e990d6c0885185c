#include "trace/gather_module.h"

#include "base/files.h"
#include "trace/pipeline/pipeline.h"
#include "trace/spool/spool_reader.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool complete_process(struct process *process, const struct gather_request *request)
{
    process->rank = request->team->member;
    process->world_size = request->team->world_size;
    process->finished = true;
    process->dropped += request->dropped;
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

bool gather_module_run(const struct gather_request *request)
{
    char error[ERROR_SIZE];
    struct reader *opened = spool_reader_open(request->spool_fd, error);
    struct reader *reader = opened && complete_process(&opened->process, request) ? opened : NULL;
    struct pipeline_input input = {
        .readers = &reader,
        .reader_count = 1,
        .output_path = request->output_path,
        .compress = text_ends_with(request->output_path, ".gz"),
        .layout = request->layout,
    };
    struct summary summary = {0};

    if (!opened && strcmp(error, OUT_OF_MEMORY) != 0)
        notice("rank %d cannot read its spool: %s", request->team->member, error);
    bool written = pipeline_run(request->team, &input, &summary, error);
    if (request->team->member == 0 && written)
        summary_print(&summary, shortest_name(request->output_path), notice);
    else if (request->team->member == 0)
        notice("%s", error);
    if (opened)
        opened->close(opened);
    return written;
}
