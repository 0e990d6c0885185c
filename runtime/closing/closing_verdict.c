#include "closing/closing_verdict.h"

#include "base/wording.h"
#include "closing/own_share.h"
#include "trace/json_text/json_values.h"
#include "verdict/reasons.h"
#include "verdict/reservations.h"
#include "verdict/unseen_threads.h"
#include "verdict/verdict.h"
#include "verdict/whole_run_history.h"

#include <limits.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    FURTHER_FINDINGS = 2,
    /* The budget is only a plan. The analysis is given up after this many times as long, or this
     * many seconds if that is more. */
    PATIENCE = 5,
    LEAST_PATIENCE_S = 20
};

struct excerpt *closing_verdict_prepare(struct excerpt *excerpt, const struct closing_plan *plan)
{
    if (!plan->wants_verdict)
        return NULL;
    *excerpt = plan->excerpt;
    excerpt->fd = memfd_create("rankweave", MFD_CLOEXEC);
    return excerpt;
}

/* The same as a command makes of a whole trace. */
static bool make_run(struct run *run, struct team *team, const struct own_share *share,
                     bool is_open)
{
    enum {
        LARGEST_ERROR = AXIS_COUNT,
        LACKS_ERROR,
        VALUE_COUNT
    };
    struct mail mail = {.team = team};
    int64_t values[VALUE_COUNT] = {0};
    struct label largest;

    *run = (struct run){.world_size = team->world_size};
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        values[axis] = LABEL_UNKNOWN;
    mail_check(&mail, is_open && ARRAY_EXTEND(run->ranks, share->readers.count));
    for (size_t i = 0; i < run->ranks.count; i++) {
        struct reader *reader = share->readers.items[i];
        struct run_rank *rank = &run->ranks.items[i];

        *rank = (struct run_rank){reader, &reader->process, label_stored_in(&reader->process), ""};
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            values[axis] = MAX(values[axis], rank->label.coordinate[axis]);
        values[LARGEST_ERROR] = MAX(values[LARGEST_ERROR], rank->process->outcome.clock_error_ns);
        values[LACKS_ERROR] |= rank->process->outcome.clock_error_ns < 0;
    }
    bool is_made = mail_maximum(&mail, values, VALUE_COUNT);
    mail_free(&mail);
    run->clock_error_ns = values[LACKS_ERROR] ? UNKNOWN : values[LARGEST_ERROR];
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        largest.coordinate[axis] = (int32_t)values[axis];
    for (size_t i = 0; is_made && i < run->ranks.count; i++)
        label_format(&run->ranks.items[i].label, &largest, run->ranks.items[i].label_text);
    return is_made;
}

/* Each sentence gets a line, so that a reservation is not overlooked. */
static void say_sentences(const char *opening, const char *text)
{
    for (const char *end; (end = strstr(text, ". ")); text = end + 2, opening = "  ")
        notice("%s%.*s.", opening, (int)(end - text), text);
    notice("%s%s.", opening, text);
}

static void say_findings(const json_t *findings, const char *verdict)
{
    for (size_t i = 0, said = 0; i < json_array_size(findings) && said < FURTHER_FINDINGS; i++) {
        const char *text = text_at(json_array_get(findings, i), "text");

        if (json_array_size(findings) > 1 && !strstr(verdict, text + 1)) {
            say_sentences("  Also: ", text);
            said++;
        }
    }
}

/* With as many digits as --from and --to need to pick the stretch out. */
static void say_stretch(const struct blame *blame, int64_t run_ns)
{
    struct period period = blame_period(blame);
    double length_s = (double)MAX(period.to_ns - period.from_ns, 1) / 1e9;
    int digits = (int)MIN(MAX(2 - floor(log10(length_s)), 0), 9);

    notice("  There was time to judge only the stretch from %.*f to %.*f s, %.2g%% of the trace.",
           digits, (double)period.from_ns / 1e9, digits, (double)period.to_ns / 1e9,
           MIN(100 * length_s * 1e9 / (double)MAX(run_ns, 1), 99));
}

static bool say_verdict(const struct analysis *analysis, const struct excerpt *excerpt,
                        const char *quoted_path)
{
    const struct blame *blame = &analysis->blame;
    json_t *report = with_reservations(with_reasons(verdict_of(analysis), blame), analysis);
    bool has_regions = false, has_samples = false;

    report = with_unseen_threads(with_whole_run(report, blame, false), blame);
    if (!report)
        return false;
    for (size_t i = 0; i < blame->rank_count; i++) {
        has_regions |= blame->identities[i].threads.has_regions;
        has_samples |= blame->identities[i].threads.has_samples;
    }
    const json_t *verdict = json_object_get(report, "verdict");
    say_sentences(has_regions && verdict_is(verdict, "balanced") ? "verdict: between its ranks, "
                                                                 : "verdict: ",
                  text_at(verdict, "text"));
    say_findings(json_object_get(report, "findings"), text_at(verdict, "text"));
    if (excerpt->from_age_ns)
        say_stretch(blame, excerpt->run_ns);
    notice("  For %s%s: rankweave report %s", excerpt->from_age_ns ? "all of it" : "the evidence",
           has_regions   ? ", and the threads"
           : has_samples ? ", and the functions"
                         : "",
           quoted_path);
    json_decref(report);
    return true;
}

static time_t deadline_s(const struct closing_plan *plan)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + MAX(plan->budget_ns / 1000000000 * PATIENCE, LEAST_PATIENCE_S);
}

static void judge(struct team *team, const struct excerpt *excerpt, const struct closing_plan *plan,
                  const char *trace_path)
{
    struct analysis_options options = {.judged = WHOLE_TRACE,
                                       .skips_critical_path = true,
                                       .deadline_s = deadline_s(plan),
                                       .first_iteration = NO_ITERATION};
    struct own_share share = {0};
    struct analysis analysis = {0};
    struct run run;
    char error[ERROR_SIZE] = "a rank ran " OUT_OF_MEMORY, quoted[PATH_MAX];
    bool is_done = make_run(&run, team, &share, own_share_open(&share, excerpt)) &&
                   analysis_run(&analysis, team, &run, &options, error);

    shell_quote(trace_path, quoted, sizeof quoted);
    if (team->member == 0 && !(is_done && say_verdict(&analysis, excerpt, quoted)))
        notice("no verdict, since %s. To get it: rankweave report %s", error, quoted);
    analysis_free(&analysis);
    ARRAY_FREE(run.ranks);
    own_share_close(&share);
}

void closing_verdict_give(struct team *team, struct excerpt *excerpt,
                          const struct closing_plan *plan, const char *trace_path)
{
    if (excerpt && trace_path)
        judge(team, excerpt, plan, trace_path);
    if (excerpt && excerpt->fd >= 0)
        close(excerpt->fd);
}
