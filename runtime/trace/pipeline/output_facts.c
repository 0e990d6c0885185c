#include "trace/pipeline/output_facts.h"

#include "trace/json_text/whole_run.h"

static int64_t trace_time_ns(const struct job *job, struct job_rank *rank, int64_t local_ns)
{
    return local_ns + clock_model_offset(&rank->clock, local_ns) - job->origin_ns;
}

/* A rank that has dropped events, or lost some uncounted, has no figures for the whole run. */
static bool add_sums(const struct job *job, struct job_rank *rank, details_buffer *facts)
{
    struct reader *reader = rank->reader;
    struct sums sums = {0};
    bool has_memory = !reader->sum_up || reader->sum_up(reader, &sums);

    if (has_memory && sums.history.column && !sums.lacks_start && !rank->process->stop_ticks) {
        sums.history.start = trace_time_ns(job, rank, sums.history.start);
        sums.history.end = trace_time_ns(job, rank, sums.history.end);
        has_memory = whole_run_add(facts, rank->process, &sums);
    }
    ARRAY_FREE(sums.by_site);
    return has_memory;
}

/* A reader may share its facts with another that it wraps, so they are set aside, not changed. */
void output_facts_state(struct job *job, struct job_rank *rank)
{
    const struct selection *asked = &job->input->selection;
    bool is_cut_on_request = asked->from_ns || asked->to_ns || asked->categories;
    struct detail shortened = {SHORTENED_FACT, DETAIL_BOOL, .integer = true};
    details_buffer facts = {0};

    if (!is_cut_on_request && !job->lacks_start)
        return;
    if (!job_check(job, piece_facts_make(&facts, rank->process,
                                         piece_range_after(&job->selection, rank->process)) &&
                            (!job->is_shortened || details_add(&facts, &shortened)) &&
                            (is_cut_on_request || add_sums(job, rank, &facts)))) {
        ARRAY_FREE(facts);
        return;
    }
    rank->reader_facts = rank->process->facts;
    rank->process->facts = facts;
    rank->has_output_facts = true;
}

void output_facts_withdraw(struct job_rank *rank)
{
    if (!rank->has_output_facts)
        return;
    ARRAY_FREE(rank->process->facts);
    rank->process->facts = rank->reader_facts;
}
