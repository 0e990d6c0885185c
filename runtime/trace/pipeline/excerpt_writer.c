#include "trace/pipeline/excerpt_writer.h"

#include "trace/formats/formats.h"
#include "trace/output/output.h"
#include "trace/pipeline/timeline.h"

#define WRITER (formats[FORMAT_NATIVE].writer)

struct excerpt_rank {
    struct stream *stream;
    struct cutter cutter;
};

struct excerpt_writer {
    struct selection selection;
    struct packer packer;
    struct output output;
    bool has_failed;
    struct excerpt_rank ranks[];
};

static bool check(struct excerpt_writer *self, bool has_succeeded)
{
    self->has_failed |= !has_succeeded;
    return !self->has_failed;
}

static void append_pieces(struct excerpt_writer *self)
{
    piece_list *pieces = packer_pieces(&self->packer);

    for (size_t at = 0; at < pieces->count;) {
        const struct piece *piece = (const struct piece *)(pieces->items + at);

        output_append(&self->output, piece);
        WRITER->index_piece(&self->output, piece);
        at += piece_span(piece);
    }
    pieces->count = 0;
    check(self, !self->packer.failed && !self->output.error);
}

static void describe(const struct job *job, struct job_rank *rank)
{
    struct excerpt_writer *self = job->excerpt;
    struct rank_outcome outcome = outcome_of(job, rank);

    check(self, WRITER->describe(self->ranks[rank - job->ranks].stream, &outcome, "{}"));
    append_pieces(self);
}

static bool set_time_fact(details_buffer *facts, const char *key, int64_t time_ns)
{
    return !time_ns || details_set(facts, &(struct detail){key, DETAIL_INTEGER, .integer = time_ns},
                                   DETAILS_SIZE_LIMIT);
}

/* The stream takes the facts when it is opened. */
static void open_rank(const struct job *job, struct job_rank *rank)
{
    struct excerpt_writer *self = job->excerpt;
    struct excerpt_rank *own = &self->ranks[rank - job->ranks];
    details_buffer kept = rank->process->facts, facts = {0};
    const struct details *given = details_in(&kept);

    if (check(self, (!given || details_add_packed(&facts, given->bytes, given->size)) &&
                        set_time_fact(&facts, PIECE_FROM_FACT, self->selection.from_ns) &&
                        set_time_fact(&facts, PIECE_TO_FACT, self->selection.to_ns))) {
        rank->process->facts = facts;
        own->stream = WRITER->open(&(struct stream_setup){.process = rank->process,
                                                          .world_size = job->team->world_size,
                                                          .streams_in_member = job->rank_count,
                                                          .origin_ns = job->origin_ns,
                                                          .opens_file = rank == job->ranks},
                                   &self->packer);
        rank->process->facts = kept;
    }
    ARRAY_FREE(facts);
    if (check(self, own->stream))
        describe(job, rank);
    if (!selection_is_everything(&self->selection))
        cutter_start(&own->cutter, &self->selection, rank->process, job->origin_ns, job->slack_ns);
}

void excerpt_open(struct job *job)
{
    struct excerpt *excerpt = job->input->excerpt;
    int64_t run_ns = job->end_ns - job->origin_ns;
    struct excerpt_writer *self = job->excerpt =
        excerpt ? calloc(1, sizeof *self + job->rank_count * sizeof *self->ranks) : NULL;

    if (!self)
        return;
    excerpt->run_ns = run_ns - job->selection.from_ns;
    self->selection.from_ns =
        MAX(excerpt->from_age_ns ? run_ns - excerpt->from_age_ns : 0, job->selection.from_ns);
    if (excerpt->to_age_ns)
        self->selection.to_ns = MAX(run_ns - excerpt->to_age_ns, self->selection.from_ns + 1);
    output_adopt(&self->output, excerpt->fd, false);
    check(self, packer_start(&self->packer, false, NULL));
    FOR_EACH_RANK(job, rank)
    if (!self->has_failed)
        open_rank(job, rank);
}

static void write_cut_events(struct excerpt_writer *self, struct excerpt_rank *own)
{
    if (check(self, !own->cutter.out_of_memory) && own->cutter.kept.count)
        check(self, WRITER->write(own->stream, own->cutter.kept.items, own->cutter.kept.count));
    own->cutter.kept.count = 0;
}

void excerpt_take(struct job *job, struct job_rank *rank, const struct event *events, size_t count)
{
    struct excerpt_writer *self = job->excerpt;

    if (!self || self->has_failed || !count)
        return;
    struct excerpt_rank *own = &self->ranks[rank - job->ranks];
    if (own->cutter.selection) {
        size_t skipped = cutter_skip(&own->cutter, events, count);

        cutter_take(&own->cutter, events + skipped, count - skipped);
        write_cut_events(self, own);
    } else {
        check(self, WRITER->write(own->stream, events, count));
    }
    append_pieces(self);
}

void excerpt_close(struct job *job)
{
    struct excerpt_writer *self = job->excerpt;

    if (!self)
        return;
    FOR_EACH_RANK(job, rank)
    {
        struct excerpt_rank *own = &self->ranks[rank - job->ranks];

        if (!self->has_failed && own->cutter.selection && check(self, !own->cutter.out_of_memory)) {
            cutter_finish(&own->cutter);
            write_cut_events(self, own);
        }
        if (!self->has_failed)
            describe(job, rank);
        if (own->stream)
            WRITER->close(own->stream);
        cutter_free(&own->cutter);
    }
    WRITER->finish_index(&self->output);
    job->input->excerpt->is_written = check(self, !self->output.error);
    output_close(&self->output);
    packer_free(&self->packer);
    free(self);
    job->excerpt = NULL;
}
