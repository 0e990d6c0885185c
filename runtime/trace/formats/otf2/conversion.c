#include "trace/formats/otf2/conversion.h"

#include "trace/formats/otf2/conventions/worker.h"
#include "trace/formats/otf2/files/archive_output.h"
#include "trace/formats/otf2/reading/archive_reader.h"
#include "trace/formats/otf2/writing/archive_writer.h"

#include <stdio.h>

const char *const otf2_problem = NULL;

struct import_order {
    const char *anchor;
    bool keeps_times;
    bool (*take)(struct reader **readers, size_t count, void *context);
    void *context;
};

static bool import_in_worker(void *context)
{
    const struct import_order *order = context;
    reader_list readers = archive_read(order->anchor, order->keeps_times);

    return order->take(readers.items, readers.count, order->context);
}

bool otf2_import(const char *anchor, bool keeps_times,
                 bool (*take)(struct reader **readers, size_t count, void *context), void *context,
                 char error[ERROR_SIZE])
{
    return worker_run(import_in_worker, &(struct import_order){anchor, keeps_times, take, context},
                      NULL, error);
}

struct export_order {
    struct archive_output output;
    struct reader *const *readers;
    size_t count;
};

static bool export_in_worker(void *context)
{
    const struct export_order *order = context;

    archive_write(order->output.draft_folder, DRAFT_ARCHIVE_NAME, order->readers, order->count);
    return true;
}

static bool write_draft(struct export_order *order, const sigset_t *interruptions,
                        char error[ERROR_SIZE])
{
    char cause[ERROR_SIZE];

    if (worker_run(export_in_worker, order, interruptions, cause))
        return true;
    snprintf(error, ERROR_SIZE, "cannot write %s: %.400s", order->output.target.anchor, cause);
    return false;
}

/* A signal that would end us waits until the draft is removed. */
static void choose_interruptions(sigset_t *interruptions)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action;

    sigemptyset(interruptions);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaddset(interruptions, endings[i]);
}

bool otf2_export(const char *anchor, struct reader *const *readers, size_t count, uint64_t *size,
                 char error[ERROR_SIZE])
{
    struct export_order order = {.readers = readers, .count = count};
    sigset_t interruptions, before;

    choose_interruptions(&interruptions);
    pthread_sigmask(SIG_BLOCK, &interruptions, &before);
    bool is_written = archive_output_open(&order.output, anchor, error) &&
                      write_draft(&order, &interruptions, error) &&
                      archive_output_commit(&order.output, size, error);

    archive_output_close(&order.output);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return is_written;
}
