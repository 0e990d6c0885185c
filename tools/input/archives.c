#include "input/archives.h"

#include "base/files.h"
#include "input/offline.h"
#include "trace/formats/otf2/conversion.h"
#include "trace/formats/otf2/files/archive_files.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

bool is_archive(const char *path)
{
    return anchor_kind_of(path) != NO_ANCHOR ||
           (text_ends_with(path, OTF2_ENDING) && !recognise_file(path).format);
}

bool has_archives(const struct trace_set *set)
{
    FOR_EACH_FILE (set, file)
        if (is_archive(file->path))
            return true;
    return false;
}

/* The pipeline matches the messages, as it does those of spools. */
static bool make_trace(struct reader **readers, size_t count, void *context)
{
    const struct trace_file *file = context;
    struct inputs inputs = {.world_size = readers[0]->process.world_size,
                            .reference_rank = readers[0]->process.rank};
    struct summary summary;

    for (size_t i = 0; i < count; i++)
        if (!ARRAY_PUSH(inputs.ranks, (struct input_rank){file->path, -1, readers[i]}))
            return out_of_memory();
    bool is_made = run_offline(
        &inputs, (struct pipeline_input){.output_fd = file->fd, .format = FORMAT_NATIVE}, &summary);

    ARRAY_FREE(inputs.ranks);
    return is_made;
}

void convert_archives(struct trace_set *set)
{
    char error[ERROR_SIZE];

    allow_most_open_files();
    FOR_EACH_FILE (set, file) {
        if (file->fd >= 0 || !is_archive(file->path))
            continue;
        if ((file->fd = file_create_temporary()) < 0)
            snprintf(error, sizeof error, "cannot make a temporary file in %s: %s",
                     temporary_folder(), strerror(errno));
        if (file->fd < 0 ||
            !otf2_import(file->path, set->options.align == ALIGN_NONE, make_trace, file, error))
            file->problem = strdup(error);
    }
}
