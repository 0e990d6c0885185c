#include "analysis/timelines/timelines.h"

#include "base/hash.h"

enum {
    DEPENDENCIES_PER_LETTER = 128,
    LEAST_LETTERS = 1024,
    MOST_LETTERS = 8192
};

static int32_t first_if_consecutive(const struct run *run)
{
    size_t count = run->ranks.count;
    int32_t first = count ? run->ranks.items[0].process->rank : UNKNOWN;

    return count && run->ranks.items[count - 1].process->rank - first == (int32_t)count - 1
               ? first
               : UNKNOWN;
}

bool timelines_start(struct timelines *timelines, struct mail *mail, const struct run *run)
{
    enum {
        FIRST_STOP, /* negated, so that its maximum is the earliest */
        PIECE_END,  /* likewise */
        LAST_EVENT,
        IS_PIECE,
        VALUE_COUNT
    };
    int64_t values[VALUE_COUNT] = {-(run_losses(run).first_stop_ns ?: INT64_MAX), -INT64_MAX};

    *timelines =
        (struct timelines){.mail = mail,
                           .run = run,
                           .first_rank = first_if_consecutive(run),
                           .ranks = calloc(run->ranks.count + 1, sizeof *timelines->ranks)};
    mail_check(mail, timelines->ranks && ARRAY_EXTEND(timelines->series, 1));
    mail_check(mail, regions_add(&timelines->regions, "unmatched communication",
                                 REGION_UNMATCHED) == UNMATCHED_REGION &&
                         regions_add(&timelines->regions, "completing a request on a file",
                                     REGION_COLLECTIVE_IO) == FILE_REQUEST_REGION);
    for (size_t i = 0; timelines->ranks && i < run->ranks.count; i++) {
        const struct process *process = run->ranks.items[i].process;
        const struct details *facts = details_in(&process->facts);
        int64_t end_ns = MAX(details_integer(facts, PIECE_TO_FACT, INT64_MAX), 0);

        timelines->ranks[i] = (struct rank_timelines){.start_ns = INT64_MAX, .end_ns = INT64_MIN};
        values[LAST_EVENT] = MAX(values[LAST_EVENT], process->end_ns);
        values[PIECE_END] = MAX(values[PIECE_END], -end_ns);
        values[IS_PIECE] |= end_ns != INT64_MAX || process->outcome.has_wrapped ||
                            details_integer(facts, PIECE_FROM_FACT, 0) > 0;
    }
    if (!mail_maximum(mail, values, VALUE_COUNT))
        return false;
    timelines->until_ns = -values[FIRST_STOP];
    timelines->piece_end_ns = -values[PIECE_END];
    timelines->is_piece = values[IS_PIECE];
    timelines->last_event_ns = MIN(values[LAST_EVENT], timelines->until_ns);
    return true;
}

uint32_t timelines_add_series(struct timelines *timelines, struct series series)
{
    uint64_t *number = map_insert(&timelines->series_numbers, series.id);

    if (number && !*number && timelines->series.count <= SERIES_MASK &&
        ARRAY_PUSH(timelines->series, series))
        *number = timelines->series.count - 1;
    return mail_check(timelines->mail, number && *number) ? (uint32_t)*number : 0;
}

uint32_t timelines_add_series_of(struct timelines *timelines, const struct process *process,
                                 const struct comm *comm, uint64_t id)
{
    const uint64_t *number = map_find(&timelines->series_numbers, id);

    if (LIKELY(number))
        return (uint32_t)*number;
    const struct group *group = process_group(process, comm->group);
    const struct group *remote = process_group(process, comm->remote_group);
    int64_t size = comm->id == COMM_ID_WORLD
                       ? timelines->run->world_size
                       : (group ? group->size : 0) + (remote ? remote->size : 0);

    return timelines_add_series(
        timelines, (struct series){id, comm->id, size, size == timelines->run->world_size});
}

uint32_t timelines_region_of_gap(struct timelines *timelines, struct gap gap)
{
    uint64_t *region =
        map_insert(&timelines->gaps,
                   hash_add(hash_add(hash_add(0, (uintptr_t)gap.before), (uintptr_t)gap.after),
                            (uintptr_t)gap.among));

    if (region && !*region)
        *region = regions_add_gap(&timelines->regions, gap) + 1U;
    return mail_check(timelines->mail, region && *region) ? (uint32_t)*region - 1
                                                          : UNMATCHED_REGION;
}

void timelines_name_gaps(struct timelines *timelines, struct timeline *timeline, uint32_t segment,
                         const struct site *before, const struct site *after,
                         struct recent_gap *recent)
{
    uint32_t *regions = timeline->regions.items;

    for (size_t i = segment; i < timeline->regions.count; i++) {
        if (regions[i] != UNNAMED_GAP)
            continue;
        if (!recent->region || recent->before != before)
            *recent = (struct recent_gap){
                before, timelines_region_of_gap(timelines, (struct gap){before, after, NULL})};
        regions[i] = recent->region;
    }
}

void timelines_keep(struct timelines *timelines, struct rank_timelines *rank,
                    struct timeline *timeline, const char *end_name)
{
    uint32_t region = regions_add(&timelines->regions, end_name, REGION_COMMUNICATION);
    size_t count = rank->all.count;
    /* Most ranks have one, so an array that grew as others do would be mostly empty. */
    struct timeline *all = realloc(rank->all.items, (count + 1) * sizeof *all);

    map_free(&timelines->gaps);
    rank->all.items = all ?: rank->all.items;
    if (!mail_check(timelines->mail,
                    all && region != NO_REGION && timeline_end(timeline, rank->end_ns, region)))
        return;
    all[count] = *timeline;
    all[count].is_main = !count;
    rank->all.count = rank->all.capacity = count + 1;
    *timeline = (struct timeline){0};
}

static bool number_timelines(struct timelines *timelines)
{
    const struct run *run = timelines->run;
    int64_t most = 0;

    for (size_t i = 0; i < run->ranks.count; i++) {
        timelines->count += (int64_t)timelines->ranks[i].all.count;
        most = MAX(most, (int64_t)timelines->ranks[i].all.count);
    }
    if (!mail_sum(timelines->mail, &timelines->count, 1) ||
        !mail_maximum(timelines->mail, &most, 1))
        return false;
    while (INT64_C(1) << timelines->id_shift < most)
        timelines->id_shift++;
    mail_check(timelines->mail, (int64_t)run->world_size << timelines->id_shift < NO_TIMELINE);
    for (size_t i = 0; !timelines->mail->failed_here && i < run->ranks.count; i++)
        for (uint32_t place = 0; place < timelines->ranks[i].all.count; place++) {
            struct timeline *timeline = &timelines->ranks[i].all.items[place];

            timeline->id =
                (uint32_t)run->ranks.items[i].process->rank << timelines->id_shift | place;
            timeline->place = (uint32_t)timelines->own.count;
            mail_check(timelines->mail, ARRAY_PUSH(timelines->own, timeline));
        }
    return true;
}

/* Only ranks with a timeline count, if there are any. */
static bool find_extent(struct timelines *timelines)
{
    /* The first is complemented, so that its maximum is the earliest. */
    enum {
        FIRST_START,
        LAST_START,
        LAST_END,
        UNRECORDED,
        IS_CUT,
        VALUE_COUNT
    };
    int64_t values[VALUE_COUNT] = {INT64_MIN, INT64_MIN, INT64_MIN};

    for (size_t i = 0; i < timelines->run->ranks.count; i++) {
        const struct rank_outcome *outcome = &timelines->run->ranks.items[i].process->outcome;
        const struct rank_timelines *rank = &timelines->ranks[i];

        if (outcome->stopped_ns > 0)
            values[UNRECORDED] = MAX(values[UNRECORDED], outcome->unrecorded_ns);
        if (rank->start_ns > rank->end_ns || (timelines->count && !rank->all.count))
            continue;
        values[FIRST_START] = MAX(values[FIRST_START], ~rank->start_ns);
        values[LAST_START] = MAX(values[LAST_START], rank->start_ns);
        values[LAST_END] = MAX(values[LAST_END], rank->end_ns);
        values[IS_CUT] |= rank->all.count && !rank->reaches_finalize;
    }
    if (!mail_maximum(timelines->mail, values, VALUE_COUNT))
        return false;
    bool is_job = timelines->count && timelines->extent == EXTENT_OF_A_JOB;

    if (values[FIRST_START] != INT64_MIN) {
        timelines->start_ns = is_job ? values[LAST_START] : ~values[FIRST_START];
        timelines->end_ns = values[LAST_END];
    }
    timelines->unjudged_ns = values[IS_CUT] ? values[UNRECORDED] : 0;
    return true;
}

static bool find_last_timelines(struct timelines *timelines)
{
    /* The lowest of each, negated for the maximum. */
    int64_t last = -(int64_t)NO_TIMELINE, busy = last;

    for (size_t i = 0; i < timelines->run->ranks.count; i++) {
        struct timeline *timeline = timelines->ranks[i].all.items;

        if (!timeline || timelines->ranks[i].end_ns != timelines->end_ns)
            continue;
        last = MAX(last, -(int64_t)timeline->id);
        if (region_is_own_doing(timelines_kind_of(
                timelines, timeline, timeline_segment_at(timeline, timelines->end_ns - 1000))))
            busy = MAX(busy, -(int64_t)timeline->id);
    }
    bool are_found =
        mail_maximum(timelines->mail, &last, 1) && mail_maximum(timelines->mail, &busy, 1);

    timelines->last_timeline = (uint32_t)-last;
    timelines->busy_at_cut = (uint32_t)-busy;
    return are_found;
}

/* In a job, all ranks wait for the last, whether in MPI_Finalize or by holding the allocation. */
static void fit_to_extent(struct timelines *timelines, struct timeline *timeline)
{
    struct dependency at_end = {.segment = timeline_last_segment(timeline) & SEGMENT_MASK,
                                .state = WAIT_AT_END,
                                .can_wait = true,
                                .arrival_ns = timelines->end_ns,
                                .cause = timelines->last_timeline};

    for (size_t i = 0;
         i < timeline->regions.count && timeline->starts.items[i] < timelines->start_ns; i++)
        timeline->starts.items[i] = timelines->start_ns;
    timeline->starts.items[timeline->regions.count] = timelines->end_ns;
    if (timeline->is_main && timelines->extent == EXTENT_OF_A_JOB)
        mail_check(timelines->mail, ARRAY_PUSH(timeline->dependencies, at_end));
}

static int compare_beats(const void *a, const void *b)
{
    return COMPARE(((const struct beat *)a)->segment, ((const struct beat *)b)->segment);
}

/* A front end adds operations as they end, or series by series, so their beats need sorting. */
static void add_beats_of_operations(const struct timelines *timelines, struct timeline *timeline)
{
    for (size_t i = 0; i < timeline->dependencies.count; i++) {
        const struct dependency *part = &timeline->dependencies.items[i];

        if (part->outlasts_segment && part->synchronises)
            mail_check(timelines->mail,
                       timeline_add_beat(timeline, part->segment,
                                         timelines->series.items[part->series].has_all_ranks
                                             ? BEAT_OF_ALL
                                             : BEAT_OF_SOME));
    }
    if (timeline->beats.count)
        qsort(timeline->beats.items, timeline->beats.count, sizeof(struct beat), compare_beats);
}

bool timelines_join(struct timelines *timelines, enum extent extent)
{
    size_t dependencies = 0;

    timelines->extent = extent;
    if (!number_timelines(timelines) || !find_extent(timelines) || !find_last_timelines(timelines))
        return false;
    for (size_t i = 0; i < timelines->own.count; i++) {
        fit_to_extent(timelines, timelines->own.items[i]);
        if (timelines->own.items[i]->operations.count)
            add_beats_of_operations(timelines, timelines->own.items[i]);
        dependencies += timelines->own.items[i]->dependencies.count;
    }
    timelines->letters_per_delivery =
        MIN(MAX(dependencies / DEPENDENCIES_PER_LETTER, LEAST_LETTERS), MOST_LETTERS);
    return mail_all_are_well(timelines->mail);
}

void timelines_free(struct timelines *timelines)
{
    for (size_t i = 0; timelines->ranks && i < timelines->run->ranks.count; i++) {
        struct rank_timelines *rank = &timelines->ranks[i];

        for (size_t place = 0; place < rank->all.count; place++)
            timeline_free(&rank->all.items[place]);
        ARRAY_FREE(rank->all);
    }
    free(timelines->ranks);
    ARRAY_FREE(timelines->left_out.periods);
    ARRAY_FREE(timelines->own);
    ARRAY_FREE(timelines->series);
    map_free(&timelines->series_numbers);
    map_free(&timelines->gaps);
    regions_free(&timelines->regions);
    *timelines = (struct timelines){0};
}
