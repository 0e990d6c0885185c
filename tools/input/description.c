#include "input/description.h"

#include "input/offline.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool keep_description(void *description, const char *value, size_t size)
{
    json_decref(*(json_t **)description);
    *(json_t **)description = json_loadb(value, size, 0, NULL);
    return true;
}

/* This spares a large trace of ours the sorting of its events. NULL for any other input, and
 * where the description does not sum up the losses. */
static json_t *stored_description(const char *path)
{
    json_t *description = NULL;
    struct json_findings findings;
    char error[ERROR_SIZE];
    struct recognised_file file = recognise_file(path);
    int fd = file.format == FORMAT_JSON && file.is_ours ? open_regular_file(path, error) : -1;

    if (fd < 0)
        return NULL;
    enum json_outcome outcome = json_read_file(
        fd, &(struct json_handler){&description, .description = keep_description}, &findings);

    close(fd);
    if (outcome == JSON_READ && json_is_flawless(&findings) &&
        json_object_get(description, "losses"))
        return description;
    json_decref(description);
    return NULL;
}

static json_t *description_by_pipeline(const struct inputs *inputs)
{
    struct pipeline_input request = {.output_fd = memfd_create("description", MFD_CLOEXEC)};
    struct summary summary;
    json_t *description = NULL;
    FILE *file = fdopen(request.output_fd, "r");

    if (!file) {
        notice("cannot make a scratch file: %s", strerror(errno));
        return NULL;
    }
    if (run_offline(inputs, request, &summary) && !(description = json_loadf(file, 0, NULL)))
        notice(OUT_OF_MEMORY);
    fclose(file);
    return description;
}

json_t *description_of(struct inputs *inputs, char *const *names, int count, bool *is_intact)
{
    json_t *run = count == 1 ? stored_description(names[0]) : NULL;

    *is_intact = true;
    if (!run && inputs_open(inputs, names, count)) {
        run = description_by_pipeline(inputs);
        inputs_name_missing_ranks(inputs);
        *is_intact = inputs_are_intact(inputs);
    }
    inputs_close(inputs);
    return run;
}
