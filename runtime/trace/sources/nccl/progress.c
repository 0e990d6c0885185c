#include "trace/sources/nccl/progress.h"

#include "spool/reader/cursor.h"
#include "trace/model/nccl_functions.h"

const char *nccl_reason_for_no_times(const struct process *process)
{
    return details_text(details_in(&process->metadata), NCCL_NO_TIMES_KEY);
}

static bool count_collectives(struct spool_file *file, uint64_t *counts)
{
    struct cursor cursor;

    cursor_start(&cursor, file);
    for (const struct record *record;
         (record = cursor_record(&cursor)) && record->ticks <= file->process->until_ticks - 1;
         cursor_advance(&cursor)) {
        struct nccl_enqueue_record given;

        if (record->kind != RECORD_NCCL_ENQUEUE)
            continue;
        record_payload(record, &given, sizeof given);
        const uint64_t *comm = map_find(&file->nccl.places, given.id.comm);
        if (comm && given.role == NCCL_COLLECTIVE)
            counts[*comm] = MAX(counts[*comm], (uint64_t)given.ordinal + 1);
    }
    bool counted = !cursor.out_of_memory;
    cursor_free(&cursor);
    return counted;
}

bool nccl_progress_add(struct nccl_progress *progress, struct spool_file *file)
{
    uint64_t *counts = calloc(file->nccl.comms.count + 1, sizeof *counts);
    bool added = counts && count_collectives(file, counts);

    for (size_t i = 0; added && i < file->nccl.comms.count; i++) {
        /* It may have enqueued more than its spool holds. */
        if (file->process->dropped || (file->process->has_wrapped && !counts[i]))
            continue;
        uint64_t *least = map_insert(&progress->counts, file->nccl.comms.items[i].block.hash);
        if ((added = least))
            *least = *least ? MIN(*least, counts[i] + 1) : counts[i] + 1;
    }
    free(counts);
    return added;
}

bool nccl_progress_stops_at(const struct nccl_progress *progress, uint64_t hash, uint32_t ordinal)
{
    const uint64_t *least = progress ? map_find(&progress->counts, hash) : NULL;

    return least && *least - 1 == ordinal;
}
