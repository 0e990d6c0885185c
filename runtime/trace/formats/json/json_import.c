#include "trace/formats/json/json_import.h"

#include "trace/formats/json/json_writer.h"
#include "trace/formats/json/scanner.h"
#include "trace/formats/json/window.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

bool json_may_start_with(const char *start, size_t size)
{
    size_t first = utf8_mark_size(start, size);

    while (first < size && is_json_space(start[first]))
        first++;
    if (first == size)
        return size > 0;
    return start[first] == '{' || start[first] == '[' || utf16_mark_size(start, size);
}

/* Earlier versions count too. A later one does not, since we may misread its description. */
bool json_starts_like_ours(const char *start, size_t size)
{
    char event[] = JSON_FIRST_EVENT;

    for (char *version = strrchr(event, ':') + 1; *version > '0'; --*version)
        if (memmem(start, MIN(size, 2 * sizeof event), event, strlen(event)))
            return true;
    return false;
}

struct destinations {
    struct import *import;
    const struct json_handler *observer;
};

static bool take_event(void *context, struct import_event *event)
{
    const struct destinations *to = context;

    return to->observer->event(to->observer->context, event) && import_add(to->import, event);
}

static bool take_description(void *context, const char *value, size_t size)
{
    return import_describe(((struct destinations *)context)->import, value, size);
}

static bool take_key(void *context, const char *key, const char *value, size_t size)
{
    const struct json_handler *observer = ((struct destinations *)context)->observer;

    return observer->key(observer->context, key, value, size);
}

enum json_outcome json_import(int fd, const char *path, struct import *import,
                              const struct json_handler *observer, struct json_findings *findings,
                              char error[ERROR_SIZE])
{
    struct json_handler handler = {&(struct destinations){import, observer}, take_event,
                                   take_description, take_key, observer->spare_cores};

    (void)path;
    import_take_as_file(import);
    enum json_outcome outcome = json_read_file(fd, &handler, findings);

    if (outcome == JSON_FAILED) {
        snprintf(error, ERROR_SIZE, "%s", strerror(errno));
    } else if (outcome == JSON_NO_TRACE && findings->cut.reason) {
        snprintf(error, ERROR_SIZE, "%s", findings->cut.reason);
        return JSON_FAILED;
    } else if (outcome == JSON_NO_TRACE) {
        snprintf(error, ERROR_SIZE,
                 "it is no trace: it has neither \"traceEvents\" nor a list of events");
    }
    return outcome;
}
