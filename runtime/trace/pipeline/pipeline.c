#include "trace/pipeline/pipeline.h"

#include "base/output_path.h"
#include "trace/formats/formats.h"
#include "trace/pipeline/emit.h"
#include "trace/pipeline/excerpt_writer.h"
#include "trace/pipeline/naming.h"
#include "trace/pipeline/output_facts.h"
#include "trace/pipeline/timeline.h"

#include <stdio.h>

static bool open_ranks(struct job *job)
{
    job->ranks = calloc(job->input->reader_count + 1, sizeof *job->ranks);
    for (size_t i = 0; job->ranks && i < job->input->reader_count; i++) {
        struct job_rank *rank = &job->ranks[i];
        if (!(rank->reader = job->input->readers[i]))
            return false;
        rank->process = &rank->reader->process;
        job->rank_count++;
        if (!repair_start(&rank->repair, rank->process->threads.count))
            return false;
    }
    return job->ranks;
}

static bool state_facts(struct job *job)
{
    FOR_EACH_RANK(job, rank)
    output_facts_state(job, rank);
    return job_agree(job, NULL, 0);
}

static void close_ranks(struct job *job, const struct writer *writer)
{
    for (size_t i = 0; i < job->rank_count; i++) {
        struct job_rank *rank = &job->ranks[i];
        if (rank->stream)
            writer->close(rank->stream);
        showing_free(&rank->showing);
        clock_model_free(&rank->clock);
        ARRAY_FREE(rank->inferred_markers);
        window_free(&rank->window);
        matcher_free(&rank->matcher);
        barriers_free(&rank->barriers);
        repair_free(&rank->repair);
        cutter_free(&rank->cutter);
        output_facts_withdraw(rank);
    }
    free(job->ranks);
    outbox_free(&job->outbox);
}

bool pipeline_run(struct team *team, const struct pipeline_input *input, struct summary *summary,
                  char error[ERROR_SIZE])
{
    enum trace_format format = input->format        ? input->format
                               : input->output_path ? format_of_name(input->output_path, NULL)
                                                    : FORMAT_NONE;
    const struct format *row = &formats[format];
    const struct writer *writer =
        input->as_array && row->array_writer ? row->array_writer : row->writer;
    struct job job = {.team = team, .input = input, .selection = input->selection};
    struct collector collector = {.job = &job, .writer = writer, .output.fd = -1};
    struct output *output = &collector.output;
    struct output_rules rules = {.keeps_existing = input->keeps_existing,
                                 .waits_for_reader = !input->ends_job,
                                 .skips_sync = !input->ends_job,
                                 .may_fill_disk = !input->ends_job};

    if (team->member == 0 && input->output_path)
        output_open(output, input->output_path, rules, row->is_gzip);
    else if (team->member == 0)
        output_adopt(output, input->output_fd, row->is_gzip);
    job_check(&job,
              !output->error &&
                  packer_start(&collector.packer, row->is_gzip || writer->frame, writer->frame) &&
                  open_ranks(&job));
    if (input->has_spare_cores && !job.failed_here)
        packer_use_spare_core(&collector.packer);
    if (job_agree(&job, NULL, 0) && agree_on_timeline(&job) && state_facts(&job) &&
        open_named_streams(&collector)) {
        collect_outcomes(&collector);
        excerpt_open(&job);
        emit_events(&collector);
        excerpt_close(&job);
        collect_outcomes(&collector);
        collect_summary(&collector, summary);
        collect_description(&collector, summary);
    }
    if (job_agree(&job, NULL, 0) && team->member == 0) {
        output_commit(output);
        job_check(&job, !output->error);
    }
    job_agree(&job, NULL, 0);

    if (output->file && input->written_path)
        snprintf(input->written_path, PATH_MAX, "%s", output_file_path(output->file));
    summary->file_size = output->size;
    summary->text_size = output->text_size;
    summary->viewable_size = writer->viewable_size;
    summary->duration_ns = job.end_ns - job.origin_ns;
    snprintf(error, ERROR_SIZE, "cannot write %s: %s",
             input->output_path ? input->output_path
             : format           ? "the trace"
                                : "the summary",
             output->error ? output_problem(output->error) : "a rank ran " OUT_OF_MEMORY);
    output_close(output);
    close_ranks(&job, writer);
    packer_free(&collector.packer);
    team_log_traffic(team, "pipeline");
    return !job.failed;
}
