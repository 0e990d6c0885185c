#include "input/traces/authorship.h"

#include "input/traces/trace_file.h"
#include "trace/formats/otf2/files/archive_files.h"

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

enum authorship authorship_of(const char *path)
{
    char error[ERROR_SIZE];
    struct recognised_file file = recognise_file(path);
    enum anchor_kind anchor = anchor_kind_of(path);

    if (file.is_ours || anchor == OWN_ANCHOR)
        return OWN_TRACE;
    if (anchor == FOREIGN_ANCHOR)
        return FOREIGN_TRACE;
    if (file.format != FORMAT_JSON)
        return file.format ? FOREIGN_TRACE : NO_TRACE;
    int fd = open_regular_file(path, error);

    if (fd < 0)
        return NO_TRACE;
    enum authorship author = of_json(fd);

    close(fd);
    return author;
}
