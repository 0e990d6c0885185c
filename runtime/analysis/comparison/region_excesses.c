/* A hash chooses a home for each region of each replica, which adds up the ranks' work in it. */
#include "analysis/comparison/region_excesses.h"

#include "analysis/comparison/region_times.h"
#include "analysis/comparison/trimming.h"
#include "base/hash.h"

enum letter_kind {
    LETTER_WORK,
    LETTER_QUESTION,
    LETTER_ANSWER
};

struct region_sum {
    int64_t work_ns, ranks;
};

struct work_letter {
    uint64_t key;
    int64_t work_ns;
};

/* A region of a rank that has a lead. */
struct query {
    uint64_t key;
    uint32_t rank_index, region, count;
    int64_t work_ns;
    struct region_sum others;
};

struct question {
    uint64_t key;
    size_t query;
};

struct answer {
    size_t query;
    struct region_sum sum;
};

struct excess_search {
    struct stretches *stretches;
    struct mail *mail;
    ARRAY(struct query) queries; /* by rank */
    ARRAY(struct region_sum) sums;
    struct map sum_numbers; /* by key, from 1 */
};

static void take_work(void *context, const struct letter *letter)
{
    struct excess_search *search = context;
    const struct work_letter *work = letter->data;
    uint64_t *number = map_insert(&search->sum_numbers, work->key);

    if (number && !*number && ARRAY_EXTEND(search->sums, search->sums.count + 1))
        *number = search->sums.count;
    if (!mail_check(search->mail, number && *number))
        return;
    search->sums.items[*number - 1].work_ns += work->work_ns;
    search->sums.items[*number - 1].ranks++;
}

static void take_question(void *context, const struct letter *letter)
{
    const struct excess_search *search = context;
    const struct question *question = letter->data;
    const uint64_t *number = map_find(&search->sum_numbers, question->key);

    MAIL_SEND(search->mail, letter->sender, LETTER_ANSWER, struct answer, question->query,
              search->sums.items[*number - 1]);
}

static void take_answer(void *context, const struct letter *letter)
{
    const struct answer *answer = letter->data;
    struct query *query = &((struct excess_search *)context)->queries.items[answer->query];

    query->others =
        (struct region_sum){answer->sum.work_ns - query->work_ns, answer->sum.ranks - 1};
}

static letter_handler *const handlers[] = {
    [LETTER_WORK] = take_work, [LETTER_QUESTION] = take_question, [LETTER_ANSWER] = take_answer};

static int32_t home_of(const struct excess_search *search, uint64_t key)
{
    return team_home_of_shared(search->mail->team, key, search->stretches->replicas.count == 1);
}

static void send_works(struct excess_search *search, int64_t least_lead_ns)
{
    const struct timelines *timelines = search->stretches->timelines;
    struct region_times times = {0};
    size_t written = 0;

    for (uint32_t i = 0; i < timelines->run->ranks.count && !search->mail->failed; i++) {
        const struct rank_stretches *rank = &search->stretches->ranks[i];
        uint64_t replica =
            replica_of(&search->stretches->replicas, timelines->run->ranks.items[i].process->rank);

        if (!rank->timeline ||
            !mail_check(search->mail, region_times_take(&times, timelines, rank->timeline)))
            continue;
        for (const struct region_time *time = times.all.items;
             time < times.all.items + times.all.count; time++) {
            struct query query = {
                hash_add(hash_add(0, replica), timelines->regions.shared_numbers[time->region]),
                i,
                time->region,
                time->count,
                (int64_t)time->work_ns,
                {0, 0}};

            MAIL_SEND(search->mail, home_of(search, query.key), LETTER_WORK, struct work_letter,
                      query.key, query.work_ns);
            mail_check(search->mail,
                       rank->totals.lead_ns < least_lead_ns || ARRAY_PUSH(search->queries, query));
            IGNORE(timelines_pace_mail(timelines, &written, handlers, search));
        }
    }
    region_times_free(&times);
    mail_deliver_all(search->mail, handlers, search);
}

/* A region that no other rank has, as at the end of a pipeline, is not all excess. Such regions
 * hold as much of the rank's lead as the others leave. */
static void note_excesses(struct excess_search *search, const struct query *first,
                          const struct query *end)
{
    struct rank_stretches *rank = &search->stretches->ranks[first->rank_index];
    double unique_ns = 0, left_ns = (double)rank->totals.lead_ns;

    for (const struct query *query = first; query < end; query++)
        if (query->others.ranks)
            left_ns -= (double)MAX(query->work_ns - query->others.work_ns / query->others.ranks, 0);
        else
            unique_ns += (double)query->work_ns;
    for (const struct query *query = first; query < end; query++) {
        double work_ns = (double)MAX(query->work_ns, 1);
        double share = query->others.ranks ? 1 - (double)query->others.work_ns /
                                                     (double)query->others.ranks / work_ns
                                           : left_ns / MAX(unique_ns, 1);

        share = MIN(MAX(share, 0), 1);
        mail_check(
            search->mail,
            trimming_note_excess(rank, query->region,
                                 (struct region_excess){
                                     (float)share, (float)(work_ns * (1 - share) / query->count)}));
    }
}

bool region_excesses_find(struct stretches *stretches, int64_t least_lead_ns)
{
    struct excess_search search = {stretches, .mail = stretches->timelines->mail};
    int64_t most_lead_ns = 0;
    size_t written = 0;

    for (size_t i = 0; i < stretches->timelines->run->ranks.count; i++) {
        most_lead_ns = MAX(most_lead_ns, stretches->ranks[i].totals.lead_ns);
        map_free(&stretches->ranks[i].region_excesses);
    }
    if (!mail_maximum(search.mail, &most_lead_ns, 1) || most_lead_ns < least_lead_ns)
        return !search.mail->failed;
    send_works(&search, least_lead_ns);
    const struct query *queries = search.queries.items;

    for (size_t i = 0; i < search.queries.count && !search.mail->failed; i++) {
        MAIL_SEND(search.mail, home_of(&search, queries[i].key), LETTER_QUESTION, struct question,
                  queries[i].key, i);
        IGNORE(timelines_pace_mail(stretches->timelines, &written, handlers, &search));
    }
    mail_deliver_all(search.mail, handlers, &search);
    for (size_t first = 0, end = 0; first < search.queries.count; first = end) {
        while (end < search.queries.count && queries[end].rank_index == queries[first].rank_index)
            end++;
        note_excesses(&search, queries + first, queries + end);
    }
    ARRAY_FREE(search.queries);
    ARRAY_FREE(search.sums);
    map_free(&search.sum_numbers);
    return mail_all_are_well(search.mail);
}
