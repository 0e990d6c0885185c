#include "report/frames.h"

enum {
    BATCH = 256
};

struct frame_search {
    struct frame_range wanted;
    struct period found;
    bool has_first, has_last;
};

/* The pass over one rank. A step within another is none, so each thread has at most one open. */
struct frame_pass {
    const struct process *process;
    struct steps steps;
    struct open_step {
        int64_t begin_ns;
        const struct site *site;
        size_t depth, open_slices;
    } * threads;
};

static void take(struct frame_search *search, struct frame_pass *pass, const struct event *event)
{
    struct open_step *open = &pass->threads[event->thread];

    if (event->kind == EVENT_BEGIN) {
        const struct site *site = event->site < pass->process->sites.count
                                      ? &pass->process->sites.items[event->site]
                                      : NULL;

        if (!open->site && site && steps_are_timed_by(&pass->steps, site))
            *open = (struct open_step){event->time_ns, site, open->open_slices, open->open_slices};
        open->open_slices++;
    } else if (event->kind == EVENT_END && open->open_slices &&
               --open->open_slices == open->depth && open->site) {
        int64_t number = steps_take_number(&pass->steps, open->site, event);

        open->site = NULL;
        if (number < search->wanted.first || number > search->wanted.last)
            return;
        search->found = (struct period){MIN(search->found.from_ns, open->begin_ns),
                                        MAX(search->found.to_ns, event->time_ns)};
        search->has_first |= number == search->wanted.first;
        search->has_last |= number == search->wanted.last;
    }
}

static bool search_rank(struct frame_search *search, struct reader *reader, int preference)
{
    struct frame_pass pass = {.process = &reader->process};
    struct event events[BATCH];

    steps_choose(&pass.steps, pass.process);
    if (pass.steps.preference < preference)
        return true;
    if (!(pass.threads = calloc(pass.process->threads.count + 1, sizeof *pass.threads)))
        return false;
    for (size_t count; (count = reader->read(reader, events, BATCH));)
        for (size_t i = 0; i < count; i++)
            take(search, &pass, &events[i]);
    free(pass.threads);
    reader->rewind(reader);
    return !reader->out_of_memory;
}

static bool search_iterations(struct frame_search *search, const struct run *run,
                              struct kernel_patterns patterns, analyser *analyse)
{
    struct analysis_options options = {.judged = WHOLE_TRACE,
                                       .patterns = patterns,
                                       .first_iteration = search->wanted.first,
                                       .last_iteration = search->wanted.last};
    struct analysis analysis;
    bool is_done = analyse(&analysis, run, &options);

    search->found = left_out_restore(&analysis.blame.left_out, analysis.diagnosis.phases.wanted);
    search->has_first = search->has_last = search->found.from_ns < search->found.to_ns;
    analysis_free(&analysis);
    for (size_t i = 0; i < run->ranks.count; i++)
        run->ranks.items[i].reader->rewind(run->ranks.items[i].reader);
    return is_done;
}

bool frames_narrow(struct period *period, const struct run *run, struct frame_range frames,
                   struct kernel_patterns patterns, analyser *analyse)
{
    struct frame_search search = {frames, {INT64_MAX, INT64_MIN}, false, false};
    int preference = steps_preference_of_run(run);

    if (!preference && !search_iterations(&search, run, patterns, analyse))
        return false;
    for (size_t i = 0; preference && i < run->ranks.count; i++)
        if (!search_rank(&search, run->ranks.items[i].reader, preference)) {
            notice(OUT_OF_MEMORY);
            return false;
        }
    if (!search.has_first || !search.has_last) {
        notice(preference
                   ? "the run has no frame or step %lld"
                   : "the run has no frames or steps, and its longest loop has no iteration %lld",
               (long long)(preference && !search.has_first ? frames.first : frames.last));
        return false;
    }
    *period = (struct period){MAX(period->from_ns, search.found.from_ns),
                              MIN(period->to_ns, search.found.to_ns)};
    return true;
}
