#include "trace/pipeline/collect.h"

#include "trace/output/source_keys.h"
#include "trace/pipeline/description.h"
#include "trace/pipeline/timeline.h"

#include <string.h>

typedef ARRAY(struct parcel) parcel_list;

static void append_piece(void *context, const struct parcel *parcel)
{
    struct collector *collector = context;

    output_append(&collector->output, parcel->data);
    if (collector->writer->index_piece)
        collector->writer->index_piece(&collector->output, parcel->data);
    job_check(collector->job, !collector->output.error);
}

/* Member 0 appends its own pieces at once, which puts the file's opening first. */
static void hand_over_pieces(struct collector *collector, parcel_list *parcels)
{
    piece_list *pieces = packer_pieces(&collector->packer);

    job_check(collector->job, !collector->packer.failed);
    for (size_t at = 0; at < pieces->count;) {
        const struct piece *piece = (const struct piece *)(pieces->items + at);
        struct parcel parcel = {0, piece, piece_span(piece)};
        if (collector->job->team->member == 0)
            append_piece(collector, &parcel);
        else if (parcels)
            job_check(collector->job, ARRAY_PUSH(*parcels, parcel));
        at += parcel.size;
    }
    pieces->count = 0;
}

void collect_pieces(struct collector *collector)
{
    parcel_list parcels = {0};

    hand_over_pieces(collector, &parcels);
    job_exchange(collector->job, &(struct exchange){parcels.items, parcels.count, append_piece,
                                                    collector, NULL, 0});
    ARRAY_FREE(parcels);
}

void collect_outcomes(struct collector *collector)
{
    struct job *job = collector->job;

    FOR_EACH_RANK(job, rank)
    {
        if (!rank->stream || !collector->writer->describe)
            continue;
        struct rank_outcome outcome = outcome_of(job, rank);
        json_text clock = {0};
        job_check(job, describe_clock(&clock, job, rank) && ARRAY_PUSH(clock, '\0') &&
                           collector->writer->describe(rank->stream, &outcome, clock.items));
        ARRAY_FREE(clock);
    }
    packer_flush(&collector->packer);
    collect_pieces(collector);
}

static void add_to_summary(void *summary, const struct parcel *parcel)
{
    summary_add(summary, parcel->data);
}

void collect_summary(struct collector *collector, struct summary *summary)
{
    struct job *job = collector->job;
    struct rank_summary *ranks = calloc(job->rank_count, sizeof *ranks);
    parcel_list parcels = {0};

    *summary = (struct summary){.world_size = job->team->world_size,
                                .has_several_clocks = job->has_several_clocks};
    for (size_t i = 0; job_check(job, ranks) && i < job->rank_count; i++) {
        const struct job_rank *rank = &job->ranks[i];
        if (!rank->stream)
            continue;
        ranks[i].rank = rank->process->rank;
        ranks[i].finished = rank->process->finished;
        ranks[i].is_alive = rank->process->is_alive;
        ranks[i].calls_mpi = process_calls(rank->process, LIBRARY_MPI);
        ranks[i].has_wrapped = rank->process->has_wrapped;
        ranks[i].clock_error_ns = rank->clock.error_ns;
        ranks[i].tally = rank->tally;
        memcpy(ranks[i].label, rank->label_text, sizeof ranks[i].label);
        job_check(job, ARRAY_PUSH(parcels, (struct parcel){0, &ranks[i], sizeof *ranks}));
    }
    job_exchange(
        job, &(struct exchange){parcels.items, parcels.count, add_to_summary, summary, NULL, 0});
    ARRAY_FREE(parcels);
    free(ranks);
}

/* A rank's items of a list, or a part of them. Its text follows. */
struct list_part {
    int32_t rank;
    uint32_t size;
};

struct list {
    struct job *job;
    json_text bytes; /* the parts, each at a multiple of its head's size */
    ARRAY(size_t) offsets;
};

static size_t part_span(size_t size)
{
    return sizeof(struct list_part) + size + -size % sizeof(struct list_part);
}

static const struct list_part *part_at(const struct list *list, size_t offset)
{
    return (const struct list_part *)(list->bytes.items + offset);
}

static void add_part(struct list *list, int32_t rank, const char *text, size_t size)
{
    size_t offset = list->bytes.count;

    if (!job_check(list->job, ARRAY_EXTEND(list->bytes, offset + part_span(size)) &&
                                  ARRAY_PUSH(list->offsets, offset)))
        return;
    memcpy(mempcpy(list->bytes.items + offset, &(struct list_part){rank, (uint32_t)size},
                   sizeof(struct list_part)),
           text, size);
}

static void hold_part(void *list, const struct parcel *parcel)
{
    const struct list_part *part = parcel->data;

    add_part(list, part->rank, (const char *)(part + 1), part->size);
}

static int compare_parts(const void *left, const void *right, void *list)
{
    size_t a = *(const size_t *)left, b = *(const size_t *)right;

    return COMPARE(part_at(list, a)->rank, part_at(list, b)->rank) ?: COMPARE(a, b);
}

static void add_text(struct collector *collector, const char *text, size_t length)
{
    if (collector->job->team->member != 0)
        return;
    if (collector->writer->add_description)
        collector->writer->add_description(&collector->packer, text, length);
    else
        packer_add(&collector->packer, text, length);
    hand_over_pieces(collector, NULL);
}

static void add_string(struct collector *collector, const char *text)
{
    add_text(collector, text, strlen(text));
}

/* Members may hold any ranks, so member 0 takes all items in, and then puts them in order. */
static void collect_list(struct collector *collector, const char *opening,
                         bool (*describe)(json_text *, const struct job *, struct job_rank *))
{
    const size_t largest = PARCEL_SIZE_LIMIT - sizeof(struct list_part);
    struct job *job = collector->job;
    struct list list = {.job = job};
    json_text text = {0};
    parcel_list parcels = {0};

    FOR_EACH_RANK(job, rank)
    {
        text.count = 0;
        job_check(job, describe(&text, job, rank));
        for (size_t at = 0; at < text.count; at += largest)
            add_part(&list, rank->process->rank, text.items + at, MIN(text.count - at, largest));
    }
    for (size_t i = 0; job->team->member != 0 && i < list.offsets.count; i++) {
        const struct list_part *part = part_at(&list, list.offsets.items[i]);

        job_check(job, ARRAY_PUSH(parcels, (struct parcel){0, part, part_span(part->size)}));
    }
    job_exchange(job, &(struct exchange){parcels.items, parcels.count, hold_part, &list, NULL, 0});
    if (list.offsets.count)
        qsort_r(list.offsets.items, list.offsets.count, sizeof(size_t), compare_parts, &list);
    add_string(collector, opening);
    for (size_t i = 0; i < list.offsets.count; i++) {
        const struct list_part *part = part_at(&list, list.offsets.items[i]);

        /* The first item needs no comma. */
        add_text(collector, (const char *)(part + 1) + !i, part->size - !i);
    }
    add_string(collector, "]");
    ARRAY_FREE(text);
    ARRAY_FREE(list.bytes);
    ARRAY_FREE(list.offsets);
    ARRAY_FREE(parcels);
}

static void add_source_keys(struct collector *collector)
{
    const char *top_level = collector->job->input->top_level_members ?: "";
    const char *metadata = collector->job->input->metadata_members ?: "";

    if (!*top_level && !*metadata)
        return;
    add_string(collector, SOURCE_KEYS_MEMBER "{");
    if (*metadata) {
        add_string(collector, "\"metadata\":{");
        add_string(collector, metadata + 1);
        add_string(collector, "}");
    }
    add_string(collector, top_level + !*metadata);
    add_string(collector, "}");
}

void collect_description(struct collector *collector, const struct summary *summary)
{
    struct job *job = collector->job;
    const struct writer *writer = collector->writer;
    json_text run = {0};

    if (writer->finish_index && job->team->member == 0)
        writer->finish_index(&collector->output);
    if (!writer->before_description)
        return;
    add_string(collector, writer->before_description);
    if (job->team->member == 0 && job_check(job, describe_run(&run, job, summary)))
        add_text(collector, run.items, run.count);
    ARRAY_FREE(run);
    collect_list(collector, ",\n\"ranks\":[", describe_rank);
    collect_list(collector, ",\n\"communicators\":[", describe_comms);
    if (!writer->keeps_other_members)
        add_source_keys(collector);
    add_string(collector, "}");
    if (writer->keeps_other_members) {
        add_string(collector, job->input->metadata_members ?: "");
        add_string(collector, "}");
        add_string(collector, job->input->top_level_members ?: "");
    }
    add_string(collector, writer->after_description);
    packer_flush(&collector->packer);
    collect_pieces(collector);
}
