#include "trace/formats/native/native_trace.h"

#include "trace/formats/native/native_reader.h"
#include "trace/team/parallel.h"

#include <stdio.h>
#include <string.h>

bool native_is_trace(const char *start, size_t size)
{
    return size >= strlen(NATIVE_MAGIC) && !memcmp(start, NATIVE_MAGIC, strlen(NATIVE_MAGIC));
}

struct opening {
    const struct native_file *file;
    size_t first;
    struct reader **readers;
};

static bool open_rank(void *context, size_t index, size_t worker)
{
    const struct opening *opening = context;

    (void)worker;
    opening->readers[index] =
        native_reader_open(opening->file, &opening->file->ranks.items[opening->first + index]);
    return opening->readers[index];
}

bool native_trace_open(int fd, struct portion ranks, void **state, reader_list *readers,
                       bool *is_cut_short, char error[ERROR_SIZE])
{
    struct native_file *file = *state = calloc(1, sizeof *file);

    if (file && !native_file_open(file, fd, error))
        return false;
    *is_cut_short = file && file->lacks_index;
    snprintf(error, ERROR_SIZE, OUT_OF_MEMORY);
    if (!file)
        return false;
    size_t first = portion_start(ranks, file->ranks.count);

    return ARRAY_EXTEND(*readers, portion_end(ranks, file->ranks.count) - first) &&
           for_each_in_parallel(readers->count, open_rank,
                                &(struct opening){file, first, readers->items});
}

void native_trace_close(void *state)
{
    if (state)
        native_file_close(state);
    free(state);
}
