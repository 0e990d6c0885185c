#include "merge/archive_export.h"

#include "base/files.h"
#include "input/offline.h"
#include "trace/formats/otf2/conversion.h"

#include <errno.h>
#include <string.h>

static bool write_archive(struct trace_file *trace, const char *anchor, uint64_t *size)
{
    atomic_uint_fast64_t bytes_done = 0;
    char error[ERROR_SIZE];

    trace_file_load(trace, NULL, 0, &bytes_done);
    if (!trace_file_report(trace))
        return false;
    allow_most_open_files();
    if (otf2_export(anchor, trace->readers.items, trace->readers.count, size, error))
        return true;
    notice("%s", error);
    return false;
}

bool export_archive(const struct inputs *inputs, struct pipeline_input request,
                    struct summary *summary)
{
    const char *anchor = request.output_path;
    struct trace_set set = {0};
    struct trace_file *trace = trace_set_add(&set, "the temporary trace", true);

    if (trace && (trace->fd = file_create_temporary()) < 0)
        notice("cannot make a temporary file in %s: %s", temporary_folder(), strerror(errno));
    path_format(request.written_path, "%s", anchor);
    request.output_path = request.written_path = NULL;
    request.output_fd = trace ? trace->fd : -1;
    bool is_written = request.output_fd >= 0 && run_offline(inputs, request, summary) &&
                      write_archive(trace, anchor, &summary->file_size);

    trace_set_close(&set);
    return is_written;
}
