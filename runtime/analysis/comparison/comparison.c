/* Implements stretches_compare(). A batch is some consecutive stretches of one replica. All its
 * ranks send their efforts to the batch's home, which answers with their standings. */
#include "analysis/comparison/efforts.h"

#include <math.h>
#include <string.h>

enum {
    EFFORTS_PER_BATCH = 8192, /* of all ranks together */
    /* With very many ranks a batch has more than that, if it stays a small part of the run. */
    LONGEST_WIDE_BATCH = 16,
    BATCHES = 50,
    ROUNDS_OF_A_WIDE_TEAM = 16,
    FETCHED_SEGMENTS = 64
};

enum letter_kind {
    LETTER_EFFORTS,
    LETTER_STANDINGS,
    LETTER_HANDOVER
};

struct batch_head {
    uint32_t replica, first, count; /* the last two are stretches */
    int32_t rank;
    bool is_peer;
};

struct efforts_letter {
    struct batch_head head;
    struct effort efforts[];
};

struct standings_letter {
    struct batch_head head;
    struct stretch_totals totals;
    struct standing standings[];
};

struct handover_letter {
    int32_t rank;
    struct handover handover;
};

/* A rank's part of a batch, at its home. */
struct row {
    struct batch_head head;
    size_t offset; /* among the efforts and the standings */
};

struct comparison {
    struct stretches *stretches;
    struct mail *mail;
    struct segment_cursor *cursors; /* by rank index */
    double *by_region_ns;
    ARRAY(struct row) rows;
    ARRAY(struct effort) efforts;
    ARRAY(struct standing) standings;
    struct contest contest;
};

static struct rank_stretches *own_rank(const struct comparison *comparison, int32_t rank)
{
    return &comparison->stretches
                ->ranks[timelines_index_of_rank(comparison->stretches->timelines, rank)];
}

static void take_efforts(void *context, const struct letter *letter)
{
    struct comparison *comparison = context;
    const struct efforts_letter *sent = letter->data;
    size_t offset = comparison->efforts.count;

    if (!mail_check(comparison->mail,
                    ARRAY_RESERVE(comparison->efforts, offset + sent->head.count) &&
                        ARRAY_RESERVE(comparison->standings, offset + sent->head.count) &&
                        ARRAY_PUSH(comparison->rows, (struct row){sent->head, offset})))
        return;
    memcpy(comparison->efforts.items + offset, sent->efforts,
           sent->head.count * sizeof *sent->efforts);
    comparison->efforts.count += sent->head.count;
}

static void take_standings(void *context, const struct letter *letter)
{
    const struct standings_letter *sent = letter->data;
    struct rank_stretches *rank = own_rank(context, sent->head.rank);

    memcpy(rank->standings + sent->head.first, sent->standings,
           sent->head.count * sizeof *sent->standings);
    rank->totals.work_ns += sent->totals.work_ns;
    rank->totals.lead_ns += sent->totals.lead_ns;
    rank->totals.deficit_ns += sent->totals.deficit_ns;
    rank->totals.moved_ns += sent->totals.moved_ns;
}

static void take_handover(void *context, const struct letter *letter)
{
    const struct comparison *comparison = context;
    const struct handover_letter *sent = letter->data;

    mail_check(comparison->mail,
               ARRAY_PUSH(own_rank(comparison, sent->rank)->handovers, sent->handover));
}

static letter_handler *const handlers[] = {[LETTER_EFFORTS] = take_efforts,
                                           [LETTER_STANDINGS] = take_standings,
                                           [LETTER_HANDOVER] = take_handover};

static bool has_one_home(const struct comparison *comparison)
{
    return team_is_wide(comparison->mail->team) && comparison->stretches->replicas.count == 1;
}

static void send_efforts(struct comparison *comparison, size_t index, size_t batch,
                         size_t batch_size)
{
    const struct timelines *timelines = comparison->stretches->timelines;
    const struct rank_stretches *rank = &comparison->stretches->ranks[index];
    size_t first = batch * batch_size;

    if (!rank->timeline || first >= stretch_count(rank->timeline))
        return;
    int32_t number = timelines->run->ranks.items[index].process->rank;
    struct batch_head head = {replica_of(&comparison->stretches->replicas, number), (uint32_t)first,
                              (uint32_t)MIN(batch_size, stretch_count(rank->timeline) - first),
                              number, rank->is_peer};
    size_t home = has_one_home(comparison)
                      ? 0
                      : (batch + head.replica) % (size_t)comparison->mail->team->size;
    struct efforts_letter *letter =
        mail_write(comparison->mail, (int32_t)home, LETTER_EFFORTS,
                   sizeof *letter + head.count * sizeof *letter->efforts);

    if (!letter)
        return;
    letter->head = head;
    for (size_t i = 0; i < head.count; i++) {
        letter->efforts[i] = (struct effort){.partner = NO_PARTNER};
        effort_measure(&letter->efforts[i], timelines, &comparison->cursors[index], first + i,
                       comparison->by_region_ns);
    }
}

static void send_handovers(const struct comparison *comparison, uint32_t stretch)
{
    const struct contest *contest = &comparison->contest;
    const struct contestant *first = contest->ranks.items, *end = first + contest->ranks.count;

    for (const struct contestant *slow = first; slow < end; slow++)
        for (const struct contestant *worker = first; slow->standing->slows_farm && worker < end;
             worker++)
            MAIL_SEND(comparison->mail, team_member_of(comparison->mail->team, worker->rank),
                      LETTER_HANDOVER, struct handover_letter, worker->rank,
                      {stretch, slow->rank, standings_handover(contest, worker, slow)});
}

static void send_standings(const struct comparison *comparison, const struct row *row)
{
    const struct standing *standings = comparison->standings.items + row->offset;
    double work_ns = 0, lead_ns = 0, deficit_ns = 0, moved_ns = 0;

    for (size_t i = 0; i < row->head.count; i++) {
        double own_ns = comparison->efforts.items[row->offset + i].work_ns;

        work_ns += own_ns;
        lead_ns += standings[i].straggles ? own_ns * standings[i].lead : 0;
        deficit_ns += own_ns * standings[i].evening;
        moved_ns += own_ns * fabsf(standings[i].evening);
    }
    struct standings_letter head = {
        row->head, {(int64_t)work_ns, (int64_t)lead_ns, (int64_t)deficit_ns, (int64_t)moved_ns}};

    mail_send_joined(comparison->mail, team_member_of(comparison->mail->team, row->head.rank),
                     LETTER_STANDINGS, &head, sizeof head, standings,
                     row->head.count * sizeof *standings);
}

static void judge_batch(struct comparison *comparison, const struct row *rows, size_t count)
{
    struct contest *contest = &comparison->contest;

    if (!mail_check(comparison->mail, ARRAY_RESERVE(contest->ranks, count)))
        return;
    contest->ranks.count = count;
    for (uint32_t stretch = 0; stretch < rows->head.count; stretch++) {
        for (size_t i = 0; i < count; i++)
            contest->ranks.items[i] =
                (struct contestant){rows[i].head.rank, rows[i].head.is_peer,
                                    &comparison->efforts.items[rows[i].offset + stretch],
                                    &comparison->standings.items[rows[i].offset + stretch]};
        if (!mail_check(comparison->mail, standings_decide(contest)))
            return;
        if (contest->farm_slowers)
            send_handovers(comparison, rows->head.first + stretch);
    }
    for (size_t i = 0; i < count; i++)
        send_standings(comparison, &rows[i]);
}

static int compare_rows(const void *left, const void *right)
{
    const struct batch_head *a = &((const struct row *)left)->head,
                            *b = &((const struct row *)right)->head;

    return COMPARE(a->replica, b->replica) ?: COMPARE(a->first, b->first) ?: COMPARE(a->rank, b->rank);
}

static void judge_batches(struct comparison *comparison)
{
    struct row *rows = comparison->rows.items;

    if (rows)
        qsort(rows, comparison->rows.count, sizeof *rows, compare_rows);
    for (size_t first = 0, end = 0; rows && first < comparison->rows.count; first = end) {
        while (end < comparison->rows.count && rows[end].head.replica == rows[first].head.replica &&
               rows[end].head.first == rows[first].head.first)
            end++;
        judge_batch(comparison, rows + first, end - first);
    }
    comparison->rows.count = comparison->efforts.count = 0;
}

static int compare_handovers(const void *left, const void *right)
{
    const struct handover *a = left, *b = right;

    return COMPARE(a->stretch, b->stretch) ?: COMPARE(a->slow_rank, b->slow_rank);
}

/* Each of the next three ranks gets one link further. */
static void fetch_ahead(const struct rank_stretches *ranks, size_t stretch)
{
    const struct timeline *next = ranks[1].timeline, *second = ranks[2].timeline;

    if (ranks[3].timeline)
        prefetch_bytes(ranks[3].timeline, sizeof(struct timeline));
    if (second && stretch < second->beats.count)
        __builtin_prefetch(second->beats.items + stretch);
    if (next && stretch < next->beats.count)
        timeline_prefetch_segments(next, stretch_first_segment(next, stretch), FETCHED_SEGMENTS);
}

static void run_rounds(struct comparison *comparison, int64_t most_beats)
{
    const struct stretches *stretches = comparison->stretches;
    size_t rank_count = stretches->timelines->run->ranks.count;
    size_t batch_size = (size_t)MAX(EFFORTS_PER_BATCH / stretches->timelines->count,
                                    MIN(1 + most_beats / BATCHES, LONGEST_WIDE_BATCH));
    size_t per_round = has_one_home(comparison)
                           ? 1 + (size_t)most_beats / batch_size / ROUNDS_OF_A_WIDE_TEAM
                           : (size_t)comparison->mail->team->size;

    for (size_t i = 0; i < rank_count; i++) {
        comparison->cursors[i].timeline = stretches->ranks[i].timeline;
        stretches->ranks[i].totals = (struct stretch_totals){0};
        stretches->ranks[i].handovers.count = 0;
    }
    for (size_t round = 0;; round++) {
        for (size_t i = 0; i < rank_count; i++) {
            if (i + 3 < rank_count)
                fetch_ahead(stretches->ranks + i, round * per_round * batch_size);
            for (size_t batch = round * per_round; batch < (round + 1) * per_round; batch++)
                send_efforts(comparison, i, batch, batch_size);
        }
        if (!mail_deliver(comparison->mail, handlers, comparison))
            break;
        judge_batches(comparison);
    }
    for (size_t i = 0; i < rank_count; i++)
        if (stretches->ranks[i].handovers.count)
            qsort(stretches->ranks[i].handovers.items, stretches->ranks[i].handovers.count,
                  sizeof(struct handover), compare_handovers);
}

bool stretches_compare(struct stretches *stretches)
{
    const struct timelines *timelines = stretches->timelines;
    struct comparison comparison = {
        stretches, timelines->mail,
        calloc(timelines->run->ranks.count + 1, sizeof *comparison.cursors),
        .by_region_ns = calloc(timelines->regions.kinds.count, sizeof *comparison.by_region_ns)};
    bool has_memory = mail_check(comparison.mail, comparison.cursors && comparison.by_region_ns);

    int64_t most = 0;

    for (size_t i = 0; i < timelines->own.count; i++)
        most = MAX(most, (int64_t)timelines->own.items[i]->beats.count);
    if (mail_maximum(comparison.mail, &most, 1) && has_memory)
        run_rounds(&comparison, most);
    free(comparison.cursors);
    free(comparison.by_region_ns);
    ARRAY_FREE(comparison.rows);
    ARRAY_FREE(comparison.efforts);
    ARRAY_FREE(comparison.standings);
    ARRAY_FREE(comparison.contest.ranks);
    ARRAY_FREE(comparison.contest.values);
    return mail_all_are_well(comparison.mail);
}
