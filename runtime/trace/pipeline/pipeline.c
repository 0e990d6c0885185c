#include "trace/pipeline/pipeline.h"

#include "trace/pipeline/align.h"
#include "trace/pipeline/collect.h"
#include "trace/pipeline/link.h"
#include "trace/pipeline/naming.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
    PROGRESS_INTERVAL_S = 3
};

static bool open_lanes(struct job *job)
{
    job->lanes = calloc(job->input->reader_count, sizeof *job->lanes);
    for (size_t i = 0; job->lanes && i < job->input->reader_count; i++) {
        struct lane *lane = &job->lanes[i];
        if (!(lane->reader = job->input->readers[i]))
            return false;
        lane->process = &lane->reader->process;
        job->lane_count++;
        if (!repair_start(&lane->repair, lane->process->threads.count))
            return false;
    }
    return job->lanes;
}

static void close_lanes(struct job *job, const struct writer *writer)
{
    for (size_t i = 0; i < job->lane_count; i++) {
        struct lane *lane = &job->lanes[i];
        if (lane->stream)
            writer->close(lane->stream);
        clock_model_free(&lane->clock);
        ARRAY_FREE(lane->inferred_markers);
        window_free(&lane->window);
        matcher_free(&lane->matcher);
        barriers_free(&lane->barriers);
        repair_free(&lane->repair);
    }
    free(job->lanes);
    outbox_free(&job->outbox);
}

static time_t monotonic_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

static void show_progress(const struct job *job, int64_t horizon_ns, time_t *last_shown)
{
    if (job->team->member != 0 || monotonic_seconds() - *last_shown < PROGRESS_INTERVAL_S ||
        horizon_ns < job->origin_ns || horizon_ns >= job->end_ns)
        return;
    *last_shown = monotonic_seconds();
    notice("writing the trace: %d%%", (int)(100 * (double)(horizon_ns - job->origin_ns) /
                                            (double)(job->end_ns - job->origin_ns)));
}

static void write_events(struct collector *collector, const struct writer *writer)
{
    struct job *job = collector->job;
    time_t last_shown = monotonic_seconds();
    int64_t horizon_ns;

    packer_flush(&collector->packer);
    collect_pieces(collector);
    while (windows_advance(job, &horizon_ns)) {
        link_windows(job, horizon_ns);
        FOR_EACH_LANE (job, lane) {
            const struct window *window = &lane->window;
            job_check(job, writer->write(lane->stream, window->events.items + window->first,
                                         window->due - window->first));
        }
        collect_pieces(collector);
        show_progress(job, horizon_ns, &last_shown);
    }
    packer_flush(&collector->packer);
    collect_pieces(collector);
    FOR_EACH_LANE (job, lane) {
        lane->tally.unmatched += lane->matcher.waiting_sends + lane->matcher.waiting_receives;
        lane->tally.dropped = lane->process->dropped;
        lane->tally.damaged_blocks = lane->process->damaged_blocks;
    }
}

bool pipeline_run(struct team *team, const struct pipeline_input *input, struct summary *summary,
                  char error[ERROR_SIZE])
{
    const struct writer *writer = &json_writer;
    struct job job = {.team = team, .input = input};
    struct collector collector = {.job = &job, .output.fd = -1};
    struct output *output = &collector.output;

    if (team->member == 0)
        output_open(output, input->output_path, input->compress);
    job_check(&job, !output->error && packer_start(&collector.packer, input->compress) &&
                        open_lanes(&job));
    if (job_agree(&job, NULL, 0) && align_clocks(&job) &&
        open_named_streams(&job, writer, &collector.packer)) {
        write_events(&collector, writer);
        collect_summary(&collector, summary);
        collect_description(&collector, writer, summary);
    }
    if (job_agree(&job, NULL, 0) && team->member == 0) {
        output_commit(output);
        job_check(&job, !output->error);
    }
    job_agree(&job, NULL, 0);

    summary->file_size = output->size;
    snprintf(error, ERROR_SIZE, "cannot write %s: %s", input->output_path,
             output->error ? strerror(output->error) : "a rank ran " OUT_OF_MEMORY);
    output_close(output);
    close_lanes(&job, writer);
    packer_free(&collector.packer);
    return !job.failed;
}
