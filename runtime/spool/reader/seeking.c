#include "spool/reader/seeking.h"

#include "spool/reader/checkpoint.h"
#include "spool/reader/reader_state.h"

enum {
    BATCH = 256
};

static uint64_t last_wanted_ticks(const struct reader *reader)
{
    return reader->process.until_ticks - 1;
}

/* A checkpoint does not hold the epochs of windows, or NCCL's operations that are under way. */
static bool needs_all_events(const struct spool_reader *self)
{
    const struct process *process = &self->reader.process;

    for (size_t i = 0; i < process->comms.count; i++)
        if (process->comms.items[i].kind == COMM_OF_WINDOW)
            return true;
    return self->file.nccl.comms.count;
}

/* Takes the tables of a reader that has just been restored. */
static void keep_earlier_traffic(struct spool_reader *self)
{
    struct earlier_traffic *earlier = &self->earlier;
    struct map *messages = &self->numbering.next_by_channel;

    for (size_t i = 0; i < messages->capacity; i++)
        if (messages->entries[i].used)
            messages->entries[i].value -=
                ordered_set_size(&self->numbering.holes, messages->entries[i].key);
    earlier_traffic_free(earlier);
    *earlier = (struct earlier_traffic){
        *messages, messages->count < NUMBERED_CHANNEL_LIMIT && !self->decoder.order_is_lost,
        self->summing.collectives};
    *messages = (struct map){0};
    self->summing.collectives = (last_collective_list){0};
}

void spool_start_near_end(struct reader *reader)
{
    struct spool_reader *self = (struct spool_reader *)reader;

    if (!needs_all_events(self))
        spool_file_take_waypoint(&self->file, last_wanted_ticks(reader));
    if (!self->file.checkpoint_ticks)
        return;
    self->reopens_at_true_times = true;
    reader->rewind(reader);
    keep_earlier_traffic(self);
    reader->process.earlier = &self->earlier;
    reader->rewind(reader);
}

bool earlier_messages(const struct process *process, uint64_t comm_id, const struct event *message,
                      uint64_t *count)
{
    const struct earlier_traffic *earlier = process->earlier;
    const uint64_t *found =
        earlier ? map_find(&earlier->messages, numbering_channel(comm_id, message)) : NULL;

    *count = found ? *found : 0;
    return earlier ? earlier->counts_all_messages : !process->has_wrapped;
}

void earlier_traffic_free(struct earlier_traffic *earlier)
{
    map_free(&earlier->messages);
    ARRAY_FREE(earlier->collectives);
}

/* Starts at the last waypoint before `ticks`, and adds all from there to the reader's sums. */
static bool sum_until(struct spool_reader *self, uint64_t ticks)
{
    struct reader *reader = &self->reader;
    struct event events[BATCH];
    uint64_t until_ticks = reader->process.until_ticks;
    bool has_memory = true;

    spool_file_take_waypoint(&self->file, ticks);
    reader->rewind(reader);
    reader->process.until_ticks = ticks + 1;
    self->is_summing = true;
    for (size_t count; has_memory && (count = reader->read(reader, events, BATCH));)
        has_memory = summing_take(&self->summing, &reader->process, events, count);
    self->is_summing = false;
    reader->process.until_ticks = until_ticks;
    return has_memory && !reader->out_of_memory && !self->file.out_of_memory;
}

bool spool_skip_to(struct reader *reader, uint64_t ticks)
{
    struct spool_reader *self = (struct spool_reader *)reader;
    struct checkpoint_saving saving = {0};

    if (ticks <= reader->process.first_ticks || !reader->process.last_ticks)
        return true;
    self->leaves_threads_open = reader->process.numbers_messages = true;
    bool has_memory = sum_until(self, ticks);
    self->leaves_threads_open = reader->process.numbers_messages = false;
    while (has_memory && !checkpoint_save_some(self, &saving))
        continue;
    ARRAY_FREE(self->file.checkpoint);
    self->file.checkpoint = saving.numbers;
    self->file.checkpoint_ticks = reader->process.skipped_ticks = ticks;
    reader->rewind(reader);
    return has_memory && !saving.out_of_memory;
}

/* Within a chunk, the records are taken to be evenly spread. */
uint64_t spool_bytes_after(const struct reader *reader, uint64_t ticks)
{
    const struct spool_file *file = &((const struct spool_reader *)reader)->file;
    double words = 0;

    ticks = MAX(ticks, file->checkpoint_ticks);
    for (size_t i = 0; i < file->chunks.count; i++) {
        const struct chunk_header *chunk = &file->chunks.items[i].header;

        if (chunk->base_ticks >= ticks)
            words += chunk->used;
        else if (chunk->last_ticks > ticks)
            words += chunk->used * (double)(chunk->last_ticks - ticks) /
                     (double)(chunk->last_ticks - chunk->base_ticks);
    }
    return (uint64_t)words * sizeof(uint32_t);
}

static void convert_to_ns(struct sums *sums, const struct process *process)
{
    struct call_history *history = &sums->history;
    double ns_per_tick = calibration_ns_per_tick(&process->calibration);

#define CONVERT(field) ((field) = (int64_t)MIN((double)(field)*ns_per_tick + 0.5, 0x1p60))
    for (size_t i = 0; i < sums->by_site.count; i++) {
        CONVERT(sums->by_site.items[i].total);
        CONVERT(sums->by_site.items[i].self);
        CONVERT(sums->by_site.items[i].least);
        CONVERT(sums->by_site.items[i].most);
    }
    for (size_t i = 0; i < HISTORY_COLUMNS; i++)
        CONVERT(history->in_calls[i]);
    CONVERT(history->column);
#undef CONVERT
    history->start = process_local_ns(process, (uint64_t)history->start);
    history->end = process_local_ns(process, (uint64_t)history->end);
}

bool spool_sum_up(struct reader *reader, struct sums *sums)
{
    struct spool_reader *self = (struct spool_reader *)reader;
    struct spool_file *file = &self->file;
    number_list start = file->checkpoint;
    uint64_t start_ticks = file->checkpoint_ticks;

    /* A waypoint would take the place of the numbers. */
    file->checkpoint = (number_list){0};
    bool has_memory = ARRAY_EXTEND(file->checkpoint, start.count);
    if (has_memory && start.count)
        memcpy(file->checkpoint.items, start.items, start.count * sizeof *start.items);
    has_memory = has_memory && sum_until(self, last_wanted_ticks(reader));
    *sums = self->summing.sums;
    self->summing.sums = (struct sums){0};
    convert_to_ns(sums, &reader->process);
    ARRAY_FREE(file->checkpoint);
    file->checkpoint = start;
    file->checkpoint_ticks = start_ticks;
    reader->rewind(reader);
    return has_memory;
}
