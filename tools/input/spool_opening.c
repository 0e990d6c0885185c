#include "input/spool_set.h"

#include "input/spool_runs.h"
#include "spool/reader/spool_reader.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static struct reader *open_spool(int fd, enum spool_start start, char error[ERROR_SIZE])
{
    struct reader *reader = spool_reader_open(fd, start, error);
    if (!reader)
        return NULL;
    const struct process *process = &reader->process;
    if (!*process->run)
        snprintf(error, ERROR_SIZE, "the spool ends, or is damaged, before it says whose it is");
    else if (process->rank >= RANK_LIMIT || process->world_size > RANK_LIMIT)
        snprintf(error, ERROR_SIZE, "its job has more ranks than the limit of %d", RANK_LIMIT);
    else
        return reader;
    reader->close(reader);
    return NULL;
}

void spool_open(struct input_rank *spool, enum spool_start start, char error[ERROR_SIZE])
{
    spool->fd = open_regular_file(spool->path, error);
    spool->reader = spool->fd >= 0 ? open_spool(spool->fd, start, error) : NULL;
}

static bool add_spool(struct inputs *inputs, const char *path)
{
    char error[ERROR_SIZE];
    struct input_rank spool = {.path = path};

    spool_open(&spool, inputs->start, error);
    if (spool.fd < 0 && errno == EMFILE) {
        notice("cannot open %s: %s; raise 'ulimit -n' above the number of ranks", path, error);
        return false;
    }
    if (spool.reader && ARRAY_PUSH(inputs->ranks, spool))
        return true;
    notice("skipping %s: %s", path, spool.reader ? OUT_OF_MEMORY : error);
    inputs->skipped_some = true;
    if (spool.reader)
        spool.reader->close(spool.reader);
    if (spool.fd >= 0)
        close(spool.fd);
    return true;
}

bool spool_set_open(struct inputs *inputs)
{
    struct moment now = moment_now();

    allow_most_open_files();
    for (size_t i = 0; i < inputs->paths.count; i++)
        if (!add_spool(inputs, inputs->paths.items[i]))
            return false;
    if (!inputs->ranks.count)
        notice("found nothing that can be read");
    else if (!inputs->names_spools && !keep_newest_run(inputs))
        return out_of_memory();
    return inputs->ranks.count && spool_set_arrange(inputs, &now);
}
