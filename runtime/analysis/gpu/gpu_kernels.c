/* Each rank sends its communication kernels to the home of their series. The home matches them, and
 * tells each rank which collectives its kernels are parts of. */
#include "analysis/gpu/gpu_kernels.h"

#include "base/hash.h"

#include <string.h>

enum letter_kind {
    LETTER_ROW,
    LETTER_MATCHES,
    LETTER_WAIT
};

/* The name follows the parts. */
struct row_letter {
    int32_t rank;
    struct label label;
    uint32_t first_part, count;
    struct kernel_part parts[];
};

struct match {
    uint32_t collective; /* its index at the home, or NO_COLLECTIVE */
    int64_t noise_ns;
};

struct matches_letter {
    int32_t rank;
    uint32_t first_part, group_size;
    uint64_t group_id;
    struct match matches[];
};

struct wait_letter {
    uint32_t collective;
    int64_t wait_ns;
};

static void send_row(struct mail *mail, const struct run_rank *rank,
                     const struct activity *activity, size_t first, size_t count)
{
    const struct kernel_part *parts = activity->parts.items + first;
    const char *name = site_name(&rank->process->sites.items[parts->site]);
    size_t name_size = strlen(name) + 1;
    struct row_letter *row = mail_write(mail, team_home_of(mail->team, parts->series), LETTER_ROW,
                                        sizeof *row + count * sizeof *parts + name_size);

    if (!row)
        return;
    *row = (struct row_letter){rank->process->rank, rank->label, (uint32_t)first, (uint32_t)count};
    memcpy(row->parts, parts, count * sizeof *parts);
    memcpy(row->parts + count, name, name_size);
}

static void send_rows(struct mail *mail, const struct run_rank *rank,
                      const struct activity *activity)
{
    const struct kernel_part *parts = activity->parts.items;

    for (size_t first = 0, end = 1; end <= activity->parts.count; end++)
        if (end == activity->parts.count || parts[end].series != parts[first].series) {
            send_row(mail, rank, activity, first, end - first);
            first = end;
        }
}

static void take_row(void *context, const struct letter *letter)
{
    struct gpu_kernels *kernels = context;
    const struct row_letter *sent = letter->data;
    struct kernel_row row = {
        .rank = sent->rank,
        .label = sent->label,
        .first_part = sent->first_part,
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

static void send_matches(const struct gpu_kernels *kernels, const struct kernel_row *row)
{
    struct mail *mail = kernels->timelines->mail;
    struct matches_letter *letter =
        mail_write(mail, team_member_of(mail->team, row->rank), LETTER_MATCHES,
                   sizeof *letter + row->matched * sizeof(struct match));

    if (!letter)
        return;
    *letter = (struct matches_letter){row->rank, row->first_part, row->group_size, row->group_id};
    for (size_t i = 0; i < row->matched; i++) {
        size_t index = row->first_collective + i;
        const struct gpu_collective *collective = &kernels->matching.collectives.items[index];

        letter->matches[i] = (struct match){
            collective->is_impossible ? NO_COLLECTIVE : (uint32_t)index, collective->noise_ns};
    }
}

/* Resolving leaves only these to tell which kernel a wait is in. */
static uint64_t address_key(int32_t rank, const struct dependency *dependency)
{
    return hash_add(hash_add(0, (uint64_t)rank),
                    (uint64_t)dependency->series << 32 | dependency->segment);
}

static void take_matches(void *context, const struct letter *letter)
{
    struct gpu_kernels *kernels = context;
    struct timelines *timelines = kernels->timelines;
    const struct matches_letter *sent = letter->data;
    size_t index = timelines_index_of_rank(timelines, sent->rank);
    const struct kernel_part *parts = kernels->activities[index].parts.items + sent->first_part;
    uint32_t series = timelines_add_series(
        timelines, (struct series){hash_add(parts->series, sent->group_id), sent->group_id, 0,
                                   sent->group_size == kernels->rank_count});

    for (uint32_t i = 0; i < (letter->size - sizeof *sent) / sizeof(struct match); i++) {
        const struct match *match = &sent->matches[i];
        struct dependency dependency = {.segment = parts[i].segment & SEGMENT_MASK,
                                        .series = series & SERIES_MASK,
                                        .state = WAIT_ALL_TO_ALL,
                                        .synchronises = true,
                                        .is_joint = true,
                                        .is_awaited = true,
                                        .part = {.ordinal = i}};

        if (match->collective == NO_COLLECTIVE)
            continue;
        uint64_t *address = map_insert(&kernels->addresses, address_key(sent->rank, &dependency));

        if (address)
            *address = (uint64_t)letter->sender << 32 | match->collective;
        mail_check(timelines->mail,
                   address && timeline_add_operation(
                                  timelines->ranks[index].all.items, dependency,
                                  (struct operation){parts[i].end_ns, match->noise_ns}));
    }
}

static void take_wait(void *context, const struct letter *letter)
{
    const struct gpu_kernels *kernels = context;
    const struct wait_letter *wait = letter->data;
    int64_t *total_ns = &kernels->matching.collectives.items[wait->collective].wait_ns;

    *total_ns = saturated_sum(*total_ns, wait->wait_ns);
}

static letter_handler *const handlers[] = {
    [LETTER_ROW] = take_row, [LETTER_MATCHES] = take_matches, [LETTER_WAIT] = take_wait};

/* Whether the matches stand. If not, there are no collectives. */
static bool count_matches(struct gpu_kernels *kernels)
{
    struct kernel_matching *matching = &kernels->matching;
    struct mail *mail = kernels->timelines->mail;
    int64_t *counts = matching->kernels;
    bool stand = mail_sum(mail, counts, MATCH_OUTCOME_COUNT) &&
                 !kernel_matches_are_chance(counts, matching->clock_error_ns);

    if (!stand)
        matching->collectives.count = 0;
    for (int outcome = 0; outcome < MATCH_OUTCOME_COUNT; outcome++)
        kernels->unmatched_kernels += stand && outcome == KERNELS_MATCHED ? 0 : counts[outcome];
    kernels->unmatched_reason = kernel_mismatch_reason(counts);
    for (size_t i = 0; i < matching->collectives.count; i++)
        kernels->matched_collectives += !matching->collectives.items[i].is_impossible;
    return mail_sum(mail, &kernels->matched_collectives, 1) && stand;
}

bool gpu_kernels_read(struct gpu_kernels *kernels, struct timelines *timelines,
                      const struct analysis_options *options)
{
    const struct run *run = timelines->run;
    struct mail *mail = timelines->mail;

    *kernels = (struct gpu_kernels){.timelines = timelines,
                                    .activities =
                                        calloc(run->ranks.count + 1, sizeof *kernels->activities),
                                    .matching = {.clock_error_ns = run->clock_error_ns,
                                                 .is_cut = timelines->until_ns != INT64_MAX},
                                    .rank_count = (int64_t)run->ranks.count};
    mail_check(mail, kernels->activities);
    if (!mail_sum(mail, &kernels->rank_count, 1) || !kernels->activities)
        return false;
    for (size_t i = 0; i < run->ranks.count && !mail->failed_here; i++)
        if (gpu_has_work(run->ranks.items[i].process)) {
            activity_read(&kernels->activities[i], timelines, i, options);
            send_rows(mail, &run->ranks.items[i], &kernels->activities[i]);
        }
    mail_deliver(mail, handlers, kernels);
    mail_check(mail, kernel_matching_run(&kernels->matching));
    bool stand = count_matches(kernels);

    for (size_t i = 0; stand && i < kernels->matching.rows.count; i++)
        if (kernels->matching.rows.items[i].matched)
            send_matches(kernels, &kernels->matching.rows.items[i]);
    mail_deliver(mail, handlers, kernels);
    return timelines_join(timelines, EXTENT_OF_PROFILES);
}

bool gpu_kernels_add_up_waits(struct gpu_kernels *kernels)
{
    const struct timelines *timelines = kernels->timelines;

    for (size_t place = 0; place < timelines->own.count; place++) {
        const struct timeline *timeline = timelines->own.items[place];
        int32_t rank = timelines_rank_of(timelines, timeline->id);

        for (size_t i = 0; i < timeline->wait_count; i++) {
            const struct dependency *wait = &timeline->dependencies.items[i];
            uint64_t address = *map_find(&kernels->addresses, address_key(rank, wait));
            int64_t length_ns = wait_end_ns(timeline, wait) - wait_begin_ns(timeline, wait);

            if (wait_is_proven(timelines, length_ns))
                MAIL_SEND(timelines->mail, (int32_t)(address >> 32), LETTER_WAIT,
                          struct wait_letter, (uint32_t)address, length_ns);
        }
    }
    mail_deliver(timelines->mail, handlers, kernels);
    return mail_all_are_well(timelines->mail);
}

void gpu_kernels_free(struct gpu_kernels *kernels)
{
    for (size_t i = 0; kernels->activities && i < kernels->timelines->run->ranks.count; i++)
        activity_free(&kernels->activities[i]);
    free(kernels->activities);
    kernel_matching_free(&kernels->matching);
    string_table_free(&kernels->names);
    map_free(&kernels->addresses);
}
