/* Each rank sends its parts to the home of their series. The home matches them, and tells each rank
 * what its parts depend on. */
#include "analysis/gpu/gpu_kernels.h"

#include "analysis/gpu/profile_timeline.h"

#include <string.h>

enum letter_kind {
    LETTER_ROW,
    LETTER_MATCHES
};

/* The name follows the parts. */
struct row_letter {
    int32_t rank;
    uint32_t count;
    struct label label;
    struct period captured;
    struct profiled_part parts[];
};

struct placed_match {
    uint32_t place;
    struct match match;
};

struct matches_letter {
    int32_t rank;
    struct placed_match matches[];
};

static void send_row(struct mail *mail, const struct run_rank *rank,
                     const struct activity *activity, size_t first, size_t count)
{
    const struct profiled_part *parts = activity->parts.items + first;
    const char *name = site_name(&rank->process->sites.items[parts->site]);
    size_t name_size = strlen(name) + 1;
    struct row_letter *row =
        mail_write(mail, team_home_of(mail->team, parts->facts.series), LETTER_ROW,
                   sizeof *row + count * sizeof *parts + name_size);

    if (!row)
        return;
    *row =
        (struct row_letter){rank->process->rank, (uint32_t)count, rank->label, activity->captured};
    memcpy(mempcpy(row->parts, parts, count * sizeof *parts), name, name_size);
}

static void send_rows(struct mail *mail, const struct run_rank *rank,
                      const struct activity *activity)
{
    const struct profiled_part *parts = activity->parts.items;

    for (size_t first = 0, end = 1; end <= activity->parts.count; end++)
        if (end == activity->parts.count || parts[end].facts.series != parts[first].facts.series) {
            send_row(mail, rank, activity, first, end - first);
            first = end;
        }
}

static void take_row(void *context, const struct letter *letter)
{
    struct gpu_kernels *kernels = context;
    const struct row_letter *sent = letter->data;
    struct part_row row = {
        .rank = sent->rank,
        .label = sent->label,
        .captured = sent->captured,
        .name = string_table_intern(&kernels->names, (const char *)(sent->parts + sent->count)),
        .parts = malloc(sent->count * sizeof *row.parts),
        .count = sent->count};

    if (row.name && row.parts && ARRAY_PUSH(kernels->matching.rows, row)) {
        memcpy(row.parts, sent->parts, row.count * sizeof *row.parts);
    } else {
        free(row.parts);
        mail_check(kernels->timelines->mail, false);
    }
}

static void send_matches(struct mail *mail, const struct part_row *row)
{
    struct matches_letter *letter =
        mail_write(mail, team_member_of(mail->team, row->rank), LETTER_MATCHES,
                   sizeof *letter + row->count * sizeof *letter->matches);

    if (!letter)
        return;
    letter->rank = row->rank;
    for (size_t i = 0; i < row->count; i++)
        letter->matches[i] = (struct placed_match){row->parts[i].place, row->parts[i].match};
}

static void take_matches(void *context, const struct letter *letter)
{
    struct gpu_kernels *kernels = context;
    const struct matches_letter *sent = letter->data;
    struct activity *activity =
        &kernels->activities[timelines_index_of_rank(kernels->timelines, sent->rank)];

    for (size_t i = 0; i < (letter->size - sizeof *sent) / sizeof *sent->matches; i++) {
        activity->parts.items[sent->matches[i].place].match = sent->matches[i].match;
        kernels->inferred_kernels += sent->matches[i].match.is_inferred;
    }
}

static letter_handler *const handlers[] = {
    [LETTER_ROW] = take_row, [LETTER_MATCHES] = take_matches};

/* Whether the matches stand. If not, there are no collectives. */
static bool count_matches(struct gpu_kernels *kernels)
{
    struct kernel_matching *matching = &kernels->matching;
    int64_t *counts = matching->kernels;
    bool stand = mail_sum(kernels->timelines->mail, counts, MATCH_OUTCOME_COUNT) &&
                 !kernel_matches_are_chance(counts, matching->clock_error_ns);

    if (stand)
        kernels->matched_kernels = counts[KERNELS_MATCHED];
    else
        matching->collectives.count = 0;
    for (int outcome = 0; outcome < MATCH_OUTCOME_COUNT; outcome++)
        kernels->unmatched_kernels += stand && outcome == KERNELS_MATCHED ? 0 : counts[outcome];
    kernels->unmatched_reason = kernel_mismatch_reason(counts);
    return stand;
}

static bool match_parts(struct gpu_kernels *kernels)
{
    struct mail *mail = kernels->timelines->mail;

    mail_deliver(mail, handlers, kernels);
    mail_check(mail, mail->failed || kernel_matching_run(&kernels->matching));
    bool stand = count_matches(kernels);

    for (size_t i = 0; stand && i < kernels->matching.rows.count; i++)
        send_matches(mail, &kernels->matching.rows.items[i]);
    mail_deliver(mail, handlers, kernels);
    return mail_sum(mail, &kernels->inferred_kernels, 1) &&
           mail_sum(mail, &kernels->ranks_with_gpu, 1);
}

bool gpu_kernels_read(struct gpu_kernels *kernels, struct timelines *timelines,
                      const struct analysis_options *options)
{
    const struct run *run = timelines->run;
    struct mail *mail = timelines->mail;
    struct profile_window window;

    *kernels = (struct gpu_kernels){
        .timelines = timelines,
        .activities = calloc(run->ranks.count + 1, sizeof *kernels->activities),
        .matching = {.clock_error_ns = run->clock_error_ns, .judged = options->judged},
        .rank_count = (int64_t)run->ranks.count};
    mail_check(mail, kernels->activities);
    if (!mail_sum(mail, &kernels->rank_count, 1) || !kernels->activities)
        return false;
    for (size_t i = 0; i < run->ranks.count && !mail->failed_here; i++)
        if (is_profiled(run->ranks.items[i].process)) {
            activity_read(&kernels->activities[i], timelines, i, options);
            kernels->ranks_with_gpu += kernels->activities[i].times.has_work;
            if (!mail->failed_here)
                send_rows(mail, &run->ranks.items[i], &kernels->activities[i]);
        }
    if (!match_parts(kernels) ||
        !profile_window_agree(&window, mail, kernels->activities, run->ranks.count))
        return false;
    for (size_t i = 0; i < run->ranks.count && !mail->failed_here; i++)
        if (kernels->activities[i].is_active)
            profile_timeline_make(timelines, i, &kernels->activities[i], &window,
                                  kernels->rank_count);
    return timelines_join(timelines, EXTENT_OF_PROFILES);
}

void gpu_kernels_free(struct gpu_kernels *kernels)
{
    for (size_t i = 0; kernels->activities && i < kernels->timelines->run->ranks.count; i++)
        activity_free(&kernels->activities[i]);
    free(kernels->activities);
    kernel_matching_free(&kernels->matching);
    string_table_free(&kernels->names);
}
