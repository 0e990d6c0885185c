#include "trace/pipeline/collect.h"

#include "trace/output/source_keys.h"
#include "trace/pipeline/description.h"
#include "trace/pipeline/timeline.h"

#include <string.h>

enum {
    /* Lists are in order of rank, so member 0 holds back the items of this many members. */
    MEMBERS_PER_BATCH = 64
};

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

struct batch {
    struct job *job;
    json_text texts[MEMBERS_PER_BATCH];
};

static void hold_text(void *context, const struct parcel *parcel)
{
    struct batch *batch = context;
    json_text *text = &batch->texts[parcel->member % MEMBERS_PER_BATCH];

    if (job_check(batch->job, ARRAY_RESERVE(*text, text->count + parcel->size))) {
        memcpy(text->items + text->count, parcel->data, parcel->size);
        text->count += parcel->size;
    }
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

static void collect_list(struct collector *collector, const char *opening,
                         bool (*describe)(json_text *, const struct job *, struct job_rank *))
{
    struct job *job = collector->job;
    struct batch batch = {.job = job};
    json_text own = {0};
    parcel_list parcels = {0};
    size_t skipped = 1; /* the first item's comma */

    FOR_EACH_RANK(job, rank)
    job_check(job, describe(&own, job, rank));
    for (size_t at = 0; at < own.count; at += PARCEL_SIZE_LIMIT)
        job_check(job,
                  ARRAY_PUSH(parcels, (struct parcel){0, own.items + at,
                                                      MIN(own.count - at, PARCEL_SIZE_LIMIT)}));
    add_string(collector, opening);
    for (int32_t turn = 0; turn * MEMBERS_PER_BATCH < job->team->size; turn++) {
        bool is_own_turn = job->team->member / MEMBERS_PER_BATCH == turn;
        job_exchange(job, &(struct exchange){parcels.items, is_own_turn ? parcels.count : 0,
                                             hold_text, &batch, NULL, 0});
        for (json_text *text = batch.texts; text < batch.texts + MEMBERS_PER_BATCH; text++) {
            if (text->count) {
                add_text(collector, text->items + skipped, text->count - skipped);
                skipped = 0;
            }
            ARRAY_FREE(*text);
        }
    }
    add_string(collector, "]");
    ARRAY_FREE(own);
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
