#include "input/traces/authorship.h"

#include "base/files.h"
#include "input/traces/trace_file.h"
#include "trace/formats/perfetto/frame.h"

#include <unistd.h>

static bool stop(void *context, struct import_event *event)
{
    (void)context, (void)event;
    return false;
}

static enum authorship of_json(int fd)
{
    struct json_findings findings;
    enum json_outcome outcome =
        json_read_file(fd, &(struct json_handler){.event = stop}, &findings);

    return outcome == JSON_STOPPED ? FOREIGN_TRACE : OTHER_JSON;
}

static enum authorship of_perfetto(int fd)
{
    unsigned char head[FRAME_HEAD_SIZE];

    return file_read(fd, head, sizeof head, 0) == sizeof head && is_frame_head(head)
               ? OWN_TRACE
               : FOREIGN_TRACE;
}

enum authorship authorship_of(const char *path)
{
    char error[ERROR_SIZE];
    bool starts_like_ours;
    enum file_format format = file_format_of(path, &starts_like_ours);

    if (format == FILE_NATIVE || starts_like_ours)
        return OWN_TRACE;
    int fd = format ? open_regular_file(path, error) : -1;

    if (fd < 0)
        return NO_TRACE;
    enum authorship author = format == FILE_JSON ? of_json(fd) : of_perfetto(fd);

    close(fd);
    return author;
}
