#include "analysis/comparison/replicas.h"

#include <string.h>

enum {
    LEAST_RANKS = 4,
    MOST_MEETINGS = 12, /* of all ranks */
    /* Fewer dependencies than this hand out input or collect results. */
    LEAST_TIES = 3
};

/* A forest over the world's ranks, in which each replica is a tree whose root is its lowest rank.
 */
struct forest {
    const struct timelines *timelines;
    uint32_t *parents;
};

static uint32_t root_of(uint32_t *parents, uint32_t rank)
{
    while (parents[rank] != rank)
        rank = parents[rank] = parents[parents[rank]];
    return rank;
}

static void tie(uint32_t *parents, uint32_t a, uint32_t b)
{
    a = root_of(parents, a);
    b = root_of(parents, b);
    parents[MAX(a, b)] = MIN(a, b);
}

/* Lists the segments in which all ranks meet. More than MOST_MEETINGS if there are too many. */
static size_t list_meetings(const struct timeline *timeline, uint32_t meetings[MOST_MEETINGS + 1])
{
    size_t count = 0;

    for (size_t i = 0; i < timeline->beats.count && count <= MOST_MEETINGS; i++) {
        struct beat beat = timeline->beats.items[i];

        if (beat.kind == BEAT_OF_ALL || beat.kind == BEAT_ROOTED)
            meetings[count++] = beat.segment;
    }
    return count;
}

/* Ties the timeline's rank to those that it depends on again and again. False if it does that both
 * before and after some meeting of all, which makes the groups parts of one whole. */
static bool tie_partners(struct forest *forest, const struct timeline *timeline)
{
    const struct timelines *timelines = forest->timelines;
    uint32_t meetings[MOST_MEETINGS + 1];
    size_t meeting_count = list_meetings(timeline, meetings);
    size_t between[MOST_MEETINGS + 2] = {0}, all = 0, most = 0;
    struct map ties = {0};

    for (size_t i = 0; i < timeline->dependencies.count + timeline->overflow.count; i++) {
        const struct dependency *dependency = timeline_dependency(timeline, i);
        const struct series *series = &timelines->series.items[dependency->series];

        if (dependency->cause == NO_TIMELINE || series->has_all_ranks ||
            dependency->state == WAIT_AT_END || dependency->state == NO_WAIT_STATE)
            continue;
        uint32_t partner = (uint32_t)timelines_rank_of(timelines, dependency->cause);
        uint64_t *count = map_insert(&ties, dependency->is_joint ? series->group_id : partner);
        size_t passed = 0;

        if (!mail_check(timelines->mail, count) || ++*count < LEAST_TIES)
            continue;
        tie(forest->parents, (uint32_t)timelines_rank_of(timelines, timeline->id), partner);
        while (passed < meeting_count && meetings[passed] < dependency->segment)
            passed++;
        between[passed]++;
        most = MAX(most, between[passed]);
        all++;
    }
    map_free(&ties);
    return 10 * most >= 9 * all;
}

static void take_forest(void *context, const struct letter *letter)
{
    const struct forest *forest = context;
    const uint32_t *pair = letter->data;

    tie(forest->parents, pair[0], pair[1]);
}

static void take_numbers(void *context, const struct letter *letter)
{
    memcpy(((struct forest *)context)->parents, letter->data, letter->size);
}

/* Replaces each parent by the number of the replica. Ranks that are tied to none share the last
 * one. Returns how many there are, or 1 unless two have several ranks. */
static uint32_t number_replicas(uint32_t *parents, uint32_t size)
{
    const uint32_t alone = UINT32_MAX, has_children = UINT32_MAX - 1;
    uint32_t count = 0;
    bool is_any_alone = false;

    for (uint32_t rank = 0; rank < size; rank++)
        parents[rank] = root_of(parents, rank);
    for (uint32_t rank = 0; rank < size; rank++)
        parents[parents[rank]] = parents[rank] == rank ? alone : has_children;
    for (uint32_t rank = 0; rank < size; rank++)
        if (parents[rank] != alone)
            parents[rank] = parents[rank] == has_children ? count++ : parents[parents[rank]];
    for (uint32_t rank = 0; rank < size; rank++)
        if (parents[rank] == alone) {
            parents[rank] = count;
            is_any_alone = true;
        }
    return count > 1 ? count + is_any_alone : 1;
}

static int64_t grow_forest(struct forest *forest)
{
    const struct timelines *timelines = forest->timelines;
    struct mail *mail = timelines->mail;
    uint32_t size = (uint32_t)timelines->run->world_size;
    int64_t are_whole = 0;

    for (uint32_t rank = 0; rank < size; rank++)
        forest->parents[rank] = rank;
    for (size_t i = 0; i < timelines->own.count && !are_whole; i++)
        are_whole = !tie_partners(forest, timelines->own.items[i]);
    if (!mail_maximum(mail, &are_whole, 1) || are_whole)
        return 1;
    for (uint32_t rank = 0; mail->team->member && rank < size; rank++)
        if (forest->parents[rank] != rank)
            mail_send(mail, 0, 0, (uint32_t[]){rank, forest->parents[rank]}, 2 * sizeof rank);
    mail_deliver(mail, (letter_handler *[]){take_forest}, forest);
    int64_t count = mail->team->member ? 0 : number_replicas(forest->parents, size);

    for (int32_t member = 1; count > 1 && member < mail->team->size; member++)
        mail_send(mail, member, 0, forest->parents, size * sizeof *forest->parents);
    mail_deliver(mail, (letter_handler *[]){take_numbers}, forest);
    return mail_maximum(mail, &count, 1) ? count : 1;
}

bool replicas_find(struct replicas *replicas, const struct timelines *timelines)
{
    struct forest forest = {timelines, NULL};
    struct mail *mail = timelines->mail;
    int64_t are_whole = timelines->run->world_size < LEAST_RANKS;
    uint32_t meetings[MOST_MEETINGS + 1];

    *replicas = (struct replicas){.count = 1};
    for (size_t i = 0; i < timelines->own.count && !are_whole; i++)
        are_whole = list_meetings(timelines->own.items[i], meetings) > MOST_MEETINGS;
    if (!mail_maximum(mail, &are_whole, 1) || are_whole)
        return !mail->failed;
    forest.parents = calloc((size_t)timelines->run->world_size, sizeof *forest.parents);
    mail_check(mail, forest.parents);
    if (mail_all_are_well(mail) && forest.parents)
        replicas->count = (uint32_t)grow_forest(&forest);
    if (replicas->count > 1)
        replicas->of_rank = forest.parents;
    else
        free(forest.parents);
    return mail_all_are_well(mail);
}
