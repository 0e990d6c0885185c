#include "analysis/waits/evidence.h"

#include "analysis/timelines/segment_times.h"
#include "analysis/waits/critical_path.h"

#include <string.h>

enum letter_kind {
    LETTER_RANK,
    LETTER_REGION
};

struct rank_letter {
    int32_t rank;
    bool has_timeline;
    struct rank_account account;
    struct state_total states[WAIT_STATE_COUNT];
    int64_t unproven_ns, path_ns;
    float heat_ns[HEAT_COLUMNS];
};

struct region_letter {
    uint32_t shared_number;
    struct region_total total;
};

struct adder {
    struct timelines *timelines;
    struct evidence *evidence;
    struct blame *blame;
    int64_t *work_ns, *path_ns; /* by this member's regions */
    int64_t *rank_path_ns;      /* by its ranks */
    struct period judged;       /* in the trace's times */
    int64_t *wait_ns;           /* by this member's regions */
    const bool *counts_rank;
};

static void add_heat(struct rank_letter *rank, const struct adder *adder, int64_t from_ns,
                     int64_t to_ns)
{
    struct period all = adder->judged;
    struct period wait =
        left_out_restore(&adder->timelines->left_out, (struct period){from_ns, to_ns});
    double width_ns = (double)MAX(all.to_ns - all.from_ns, 1) / HEAT_COLUMNS;
    double from = (double)MAX(wait.from_ns - all.from_ns, 0) / width_ns;
    double to =
        MIN((double)(MIN(wait.to_ns, wait.from_ns + (to_ns - from_ns)) - all.from_ns) / width_ns,
            HEAT_COLUMNS);

    for (int column = (int)MIN(from, HEAT_COLUMNS); column < to; column++)
        rank->heat_ns[column] += (float)((MIN(to, column + 1) - MAX(from, column)) * width_ns);
}

ALWAYS_INLINE int64_t *part_for(struct rank_account *account, enum region_kind kind)
{
    return kind == REGION_WORK        ? &account->compute_ns
           : region_is_transfer(kind) ? &account->transfer_ns
           : region_is_io(kind)       ? &account->io_ns
                                      : &account->unmatched_ns;
}

static void add_starved_time(const struct timelines *timelines, struct rank_account *account,
                             const struct timeline *timeline)
{
    struct segment_cursor cursor = {timeline, 0, 0};

    if (!timeline->starvations.count && !timeline->spread_starvation.limit_ns)
        return;
    for (uint32_t segment = 0; segment < timeline_last_segment(timeline); segment++) {
        int64_t starved_ns = (int64_t)segment_times_at(&cursor, segment).starved_ns;

        account->starved_ns += starved_ns;
        if (region_is_transfer(timelines_kind_of(timelines, timeline, segment)))
            account->starved_transfer_ns += starved_ns;
    }
}

/* Adds some time to the account, and unless it is an unproven wait, to its regions. */
ALWAYS_INLINE void add_busy_time(const struct adder *adder, struct rank_account *account,
                                 struct timeline *timeline, int64_t from_ns, int64_t to_ns,
                                 bool is_work)
{
    const uint8_t *kinds = adder->timelines->regions.kinds.items;

    FOR_EACH_PIECE (piece, timeline, from_ns, to_ns) {
        int64_t length_ns = piece.to_ns - piece.from_ns;

        *part_for(account, kinds[piece.region]) += length_ns;
        adder->work_ns[piece.region] += is_work ? length_ns : 0;
    }
}

static void add_up_timeline(const struct adder *adder, struct rank_letter *rank,
                            struct timeline *timeline, int64_t from_ns, int64_t to_ns)
{
    bool counts = !adder->counts_rank || adder->counts_rank[rank->rank];

    for (size_t i = timeline->wait_count; i--;) {
        const struct dependency *wait = &timeline->dependencies.items[i];
        int64_t begin_ns = wait_begin_ns(timeline, wait), end_ns = wait_end_ns(timeline, wait);

        if (begin_ns == end_ns)
            continue;
        add_busy_time(adder, &rank->account, timeline, end_ns, to_ns, counts);
        adder->wait_ns[timeline_region(timeline, wait->segment)] += counts ? end_ns - begin_ns : 0;
        to_ns = begin_ns;
        timeline->segment_hint = wait->segment;
        if (wait_is_proven(adder->timelines, end_ns - begin_ns)) {
            rank->account.wait_ns += end_ns - begin_ns;
            rank->states[wait->state].count++;
            rank->states[wait->state].wait_ns += end_ns - begin_ns;
            add_heat(rank, adder, begin_ns, end_ns);
        } else {
            rank->unproven_ns += end_ns - begin_ns;
            add_busy_time(adder, &rank->account, timeline, begin_ns, end_ns, false);
        }
    }
    add_busy_time(adder, &rank->account, timeline, from_ns, to_ns, counts);
    add_starved_time(adder->timelines, &rank->account, timeline);
}

static void send_rank(const struct adder *adder, size_t index)
{
    const struct timelines *timelines = adder->timelines;
    const struct rank_timelines *own = &timelines->ranks[index];
    bool is_job = timelines->extent == EXTENT_OF_A_JOB;
    struct rank_letter rank = {.rank = timelines->run->ranks.items[index].process->rank,
                               .has_timeline = own->all.count,
                               .path_ns = adder->rank_path_ns[index]};

    if (rank.has_timeline)
        add_up_timeline(adder, &rank, own->all.items, is_job ? timelines->start_ns : own->start_ns,
                        is_job ? timelines->end_ns : own->end_ns);
    else if (own->end_ns > own->start_ns)
        rank.account.compute_ns =
            MIN(own->end_ns - own->start_ns, timelines->end_ns - timelines->start_ns);
    mail_send(timelines->mail, 0, LETTER_RANK, &rank, sizeof rank);
}

static void take_rank(void *context, const struct letter *letter)
{
    const struct adder *adder = context;
    const struct rank_letter *rank = letter->data;
    struct evidence *evidence = adder->evidence;
    size_t index = blame_index_of(adder->blame, rank->rank);

    adder->blame->ranks[index] = rank->account;
    memcpy(adder->blame->heat_ns + index * HEAT_COLUMNS, rank->heat_ns, sizeof rank->heat_ns);
    for (int state = 0; state < WAIT_STATE_COUNT; state++) {
        evidence->states[state].count += rank->states[state].count;
        evidence->states[state].wait_ns += rank->states[state].wait_ns;
    }
    evidence->unproven_ns += rank->unproven_ns;
    evidence->path_ns[index] = rank->path_ns;
    evidence->ranks_with_timelines += rank->has_timeline;
}

static void take_region(void *context, const struct letter *letter)
{
    const struct adder *adder = context;
    const struct region_letter *region = letter->data;
    struct region_total *total = &adder->evidence->regions[region->shared_number];

    total->work_ns += region->total.work_ns;
    total->path_ns += region->total.path_ns;
    total->wait_ns += region->total.wait_ns;
}

static void send_all(struct adder *adder)
{
    static letter_handler *const handlers[] = {
        [LETTER_RANK] = take_rank, [LETTER_REGION] = take_region};
    const struct timelines *timelines = adder->timelines;

    for (size_t i = 0; i < timelines->run->ranks.count; i++) {
        send_rank(adder, i);
        if ((i + 1) % RANKS_PER_DELIVERY == 0)
            mail_deliver(timelines->mail, handlers, adder);
    }
    for (size_t i = 0; i < timelines->regions.kinds.count; i++)
        MAIL_SEND(timelines->mail, 0, LETTER_REGION, struct region_letter,
                  timelines->regions.shared_numbers[i],
                  {adder->work_ns[i], adder->path_ns[i], adder->wait_ns[i]});
    mail_deliver_all(timelines->mail, handlers, adder);
}

bool evidence_gather(struct evidence *evidence, struct timelines *timelines, struct blame *blame,
                     const struct analysis_options *options)
{
    struct mail *mail = timelines->mail;
    size_t region_count = timelines->regions.kinds.count;
    int64_t *times_ns =
        calloc(3 * region_count + timelines->run->ranks.count + 1, sizeof *times_ns);

    if (mail->team->member == 0) {
        evidence->regions = calloc(timelines->regions.shared_count + 1, sizeof *evidence->regions);
        evidence->path_ns = calloc(blame->rank_count + 1, sizeof *evidence->path_ns);
        mail_check(mail, evidence->regions && evidence->path_ns);
    }
    mail_check(mail, times_ns);
    if (mail_all_are_well(mail) && times_ns) {
        struct adder adder = {
            timelines,
            evidence,
            blame,
            times_ns,
            times_ns + region_count,
            times_ns + 3 * region_count,
            left_out_restore(&timelines->left_out,
                             (struct period){timelines->start_ns, timelines->end_ns}),
            times_ns + 2 * region_count,
            options->counts_rank};

        if (options->skips_critical_path ||
            critical_path_find(timelines, adder.path_ns, adder.rank_path_ns))
            send_all(&adder);
    }
    free(times_ns);
    blame->start_ns = timelines->start_ns;
    blame->elapsed_ns = MAX(timelines->end_ns - timelines->start_ns, 0);
    blame->left_out.paused_ns = timelines->left_out.paused_ns;
    for (size_t i = 0; i < timelines->left_out.periods.count; i++)
        mail_check(mail, ARRAY_PUSH(blame->left_out.periods, timelines->left_out.periods.items[i]));
    blame->wait_at_end_ns = evidence->states[WAIT_AT_END].wait_ns;
    blame->unjudged_ns = timelines->unjudged_ns;
    return mail_all_are_well(mail);
}

void evidence_free(struct evidence *evidence)
{
    free(evidence->regions);
    free(evidence->path_ns);
}
