#include "analysis/gpu/message_matching.h"

#include "base/binary_search.h"
#include "base/map.h"
#include "trace/model/model.h"

enum {
    NEAREST_TRIED = 32,
    USUAL_PARTNER_PART = 4,
    /* Transfer may take this long, or half of the time that a rank is blocked. */
    USUAL_TRANSFER_NS = 1000000
};

/* A part with its rank. */
struct end {
    struct profiled_part *part;
    const struct part_row *row;
    int32_t sender, receiver; /* UNKNOWN unless it names its peer */
};

typedef ARRAY(struct end) end_list;

/* The sends from one rank to another, and their receives. */
struct channel {
    const struct end *sends, *receives;
    size_t send_count, receive_count;
};

static void tie_to(const struct end *waiter, const struct end *partner, bool is_inferred)
{
    /* A send that was queued behind others says little of how far its rank had got. */
    bool was_ready = partner->part->facts.kind == OPERATION_SEND &&
                     partner->part->start_ns <= waiter->part->start_ns + STAMP_ERROR_NS;

    waiter->part->match = (struct match){
        .arrival_ns = was_ready ? partner->part->queue_start_ns : partner->part->start_ns,
        .spread_ns = llabs(partner->part->end_ns - waiter->part->end_ns),
        .cause = partner->row->rank,
        .tie = TIE_DIRECT,
        .is_inferred = is_inferred};
}

static int compare_channels(const struct end *a, const struct end *b)
{
    return COMPARE(a->sender, b->sender) ?: COMPARE(a->receiver, b->receiver);
}

static int compare_by_channel(const void *left, const void *right)
{
    const struct end *a = left, *b = right;

    return compare_channels(a, b) ?: COMPARE(a->part->facts.kind, b->part->facts.kind) ?: COMPARE(a->part->place, b->part->place);
}

/* A kernel gives its peer's rank in the world, and an operator its place in the group. */
static void address(end_list *ends, struct row_group group, bool is_by_place)
{
    for (struct end *end = ends->items; end < ends->items + ends->count; end++) {
        const struct operation_facts *facts = &end->part->facts;
        int32_t peer = facts->kind == OPERATION_MESSAGES ? UNKNOWN : facts->peer;

        if (is_by_place && peer != UNKNOWN)
            peer = (size_t)peer < group.size ? group.rows[peer].rank : UNKNOWN;
        end->sender = facts->kind == OPERATION_SEND && peer != UNKNOWN ? end->row->rank : peer;
        end->receiver = facts->kind == OPERATION_SEND || peer == UNKNOWN ? peer : end->row->rank;
    }
    qsort(ends->items, ends->count, sizeof *ends->items, compare_by_channel);
}

static bool next_channel(const end_list *ends, struct channel *channel)
{
    const struct end *first = channel->receives + channel->receive_count, *next = first,
                     *limit = ends->items + ends->count;

    *channel = (struct channel){first, first, 0, 0};
    for (; next < limit && !compare_channels(first, next); next++)
        channel->send_count += next->part->facts.kind == OPERATION_SEND;
    channel->receives += channel->send_count;
    channel->receive_count = (size_t)(next - channel->receives);
    return next > first;
}

#define FOR_EACH_CHANNEL(ends, channel) \
    for (struct channel channel = {.receives = (ends)->items}; next_channel(ends, &channel);)

static bool has_both_ends(const struct channel *channel)
{
    return channel->send_count && channel->receive_count &&
           channel->sends->sender != channel->sends->receiver;
}

static size_t count_pairs(const end_list *ends)
{
    size_t pairs = 0;

    FOR_EACH_CHANNEL (ends, channel)
        pairs += has_both_ends(&channel) ? MIN(channel.send_count, channel.receive_count) : 0;
    return pairs;
}

/* Whether the first part is over before the other begins. The stated error of the clocks is no
 * bound, so it must be so by much, or else the next of its kind must fit better. */
static bool has_no_partner(const struct end *end, bool is_last, const struct profiled_part *other,
                           int64_t tolerance_ns)
{
    int64_t end_ns = end->part->end_ns,
            longer_ns = MAX(end_ns - end->part->start_ns, other->end_ns - other->start_ns);

    return (other->start_ns - end_ns - STAMP_ERROR_NS - longer_ns / 20) / 4 > tolerance_ns ||
           (!is_last && end_ns < other->start_ns &&
            end[1].part->end_ns - other->end_ns < other->end_ns - end_ns);
}

/* An eager send may be over before its receive begins. Returns how many receives are left over, of
 * those that begin while the sender's profiler runs. */
static size_t pair_up(const struct channel *channel, bool is_eager, int64_t tolerance_ns)
{
    const struct end *send = channel->sends, *last_send = send + channel->send_count - 1;
    const struct end *receive = channel->receives,
                     *last_receive = receive + channel->receive_count - 1;
    struct period sending = send->row->captured;
    size_t left_over = 0;

    for (const struct end *end = send; end <= last_receive; end++)
        end->part->match.tie = TIE_UNMATCHED;
    for (; receive <= last_receive; receive++) {
        while (send <= last_send &&
               (is_eager ? send->part->end_ns < receive->row->captured.from_ns
                         : has_no_partner(send, send == last_send, receive->part, tolerance_ns)))
            send++;
        if (send > last_send || has_no_partner(receive, receive == last_receive || is_eager,
                                               send->part, tolerance_ns)) {
            left_over +=
                receive->part->end_ns > sending.from_ns && receive->part->start_ns < sending.to_ns;
            continue;
        }
        tie_to(receive, send, false);
        tie_to(send, receive, false);
        (send++)->part->match.tie = is_eager ? TIE_FREE : TIE_DIRECT;
    }
    return left_over;
}

static void match_by_peers(end_list *ends, struct row_group group, int64_t tolerance_ns)
{
    size_t pairs[2], named = 0;

    for (size_t i = 0; i < ends->count; i++)
        named += ends->items[i].part->facts.peer != UNKNOWN;
    for (int is_by_place = 0; is_by_place < 2; is_by_place++) {
        address(ends, group, is_by_place);
        pairs[is_by_place] = count_pairs(ends);
    }
    if (pairs[false] > pairs[true])
        address(ends, group, false);
    /* Then they are places in groups that we do not know. */
    if (!group.rows->parts->facts.has_named_group && 3 * MAX(pairs[false], pairs[true]) < named)
        return;
    FOR_EACH_CHANNEL (ends, channel) {
        size_t left_over = has_both_ends(&channel) ? pair_up(&channel, false, tolerance_ns) : 0;

        if (left_over > channel.receive_count / 20 &&
            pair_up(&channel, true, tolerance_ns) >= left_over)
            pair_up(&channel, false, tolerance_ns);
    }
}

static int compare_times(int64_t a_ns, int64_t b_ns, const struct end *a, const struct end *b)
{
    return COMPARE(a_ns, b_ns) ?: COMPARE(a->row->rank, b->row->rank) ?: COMPARE(a->part->place, b->part->place);
}

static int compare_starts(const void *left, const void *right)
{
    const struct end *a = left, *b = right;

    return compare_times(a->part->start_ns, b->part->start_ns, a, b);
}

static int compare_ends(const void *left, const void *right)
{
    const struct end *a = left, *b = right;

    return compare_times(a->part->end_ns, b->part->end_ns, a, b);
}

static bool starts_before(const void *ends, size_t index, int64_t time_ns)
{
    return ((const struct end *)ends)[index].part->start_ns < time_ns;
}

static bool ends_before(const void *ends, size_t index, int64_t time_ns)
{
    return ((const struct end *)ends)[index].part->end_ns < time_ns;
}

struct partner_search {
    end_list by_start, by_end;
    int64_t tolerance_ns;
    /* How often each rank has chosen each other one, and its most chosen one. Once they are
     * counted, only its usual partners are considered. */
    struct map choices;
    bool knows_partners;
};

struct candidate {
    const struct end *end;
    int64_t distance_ns, doubt_ns;
};

static uint64_t choice_key(int32_t rank, int32_t partner)
{
    return (uint64_t)rank << 32 | (uint32_t)partner;
}

static bool may_be_partner(const struct partner_search *search, const struct end *waiter,
                           const struct end *other)
{
    const struct profiled_part *a = waiter->part, *b = other->part;
    int32_t rank = waiter->row->rank;

    if (other->row->rank == rank ||
        (a->facts.kind == b->facts.kind && a->facts.kind != OPERATION_MESSAGES) ||
        MAX(a->start_ns, b->start_ns) - MIN(a->end_ns, b->end_ns) >
            search->tolerance_ns + STAMP_ERROR_NS)
        return false;
    if (!search->knows_partners)
        return true;
    const uint64_t *count = map_find(&search->choices, choice_key(rank, other->row->rank));

    return count &&
           USUAL_PARTNER_PART * *count >= *map_find(&search->choices, choice_key(rank, UNKNOWN));
}

/* A part ends together with its partner, or else just after that has begun. One that also starts
 * together with it is likely to be on the same side, in a pipeline that runs in step with its own.
 */
static struct candidate weigh(const struct profiled_part *own, const struct end *other)
{
    int64_t ends_ns = llabs(other->part->end_ns - own->end_ns),
            since_ns = llabs(own->end_ns - other->part->start_ns);
    int64_t doubt_ns =
        MIN(ends_ns,
            own->facts.is_on_cpu ? since_ns : saturated_sum(since_ns, since_ns + STAMP_ERROR_NS));
    int64_t quarter_ns = (own->end_ns - own->start_ns) / 4;
    bool is_alongside = own->facts.kind == OPERATION_MESSAGES &&
                        llabs(other->part->start_ns - own->start_ns) < quarter_ns;

    return (struct candidate){other, MIN(ends_ns, since_ns),
                              is_alongside ? saturated_sum(doubt_ns, quarter_ns) : doubt_ns};
}

static void try_around(const struct partner_search *search, const struct end *waiter,
                       const end_list *ends, size_t middle, struct candidate *best)
{
    int32_t rank = waiter->row->rank;

    for (size_t i = middle - MIN(middle, NEAREST_TRIED);
         i < MIN(middle + NEAREST_TRIED, ends->count); i++) {
        if (!may_be_partner(search, waiter, &ends->items[i]))
            continue;
        struct candidate candidate = weigh(waiter->part, &ends->items[i]);

        if (!best->end || (COMPARE(candidate.doubt_ns, best->doubt_ns)
                               ?: COMPARE(abs(candidate.end->row->rank - rank),
                                          abs(best->end->row->rank - rank))) < 0)
            *best = candidate;
    }
}

/* NULL if none fits. The partner of one that names its peer is missing, if that has not found it.
 */
static const struct end *likeliest_partner(const struct partner_search *search,
                                           const struct end *waiter)
{
    const end_list *by_end = &search->by_end, *by_start = &search->by_start;
    const struct profiled_part *part = waiter->part;
    struct candidate best = {0};

    if (part->match.tie != TIE_UNMATCHED ||
        (part->facts.has_named_group && part->facts.peer != UNKNOWN &&
         part->facts.kind != OPERATION_MESSAGES))
        return NULL;
    try_around(search, waiter, by_end,
               lower_bound(by_end->items, 0, by_end->count, part->end_ns, ends_before), &best);
    try_around(search, waiter, by_start,
               lower_bound(by_start->items, 0, by_start->count, part->end_ns, starts_before),
               &best);
    return best.distance_ns <= part_blocked_ns(part) / 2 + USUAL_TRANSFER_NS + search->tolerance_ns
               ? best.end
               : NULL;
}

static bool count_choice(struct map *choices, int32_t rank, int32_t partner)
{
    uint64_t *count = map_insert(choices, choice_key(rank, partner)), chosen = count ? ++*count : 0;
    uint64_t *most = count ? map_insert(choices, choice_key(rank, UNKNOWN)) : NULL;

    if (most)
        *most = MAX(*most, chosen);
    return most;
}

static bool match_by_times(struct partner_search *search)
{
    const struct end *first = search->by_end.items, *limit = first + search->by_end.count, *partner;

    for (const struct end *end = first; end < limit; end++)
        if ((partner = likeliest_partner(search, end)) &&
            !count_choice(&search->choices, end->row->rank, partner->row->rank))
            return false;
    for (const struct end *end = first; end < limit; end++) {
        search->knows_partners = true;
        partner = likeliest_partner(search, end);
        search->knows_partners = false;
        if (partner || (partner = likeliest_partner(search, end)))
            tie_to(end, partner, true);
    }
    return true;
}

static bool match_group(struct row_group group, int64_t tolerance_ns)
{
    struct partner_search search = {.tolerance_ns = tolerance_ns};
    bool has_memory = true;

    FOR_EACH_ROW (group, row)
        for (size_t i = 0; has_memory && i < row->count; i++) {
            struct end end = {&row->parts[i], row, UNKNOWN, UNKNOWN};

            has_memory = ARRAY_PUSH(search.by_start, end) && ARRAY_PUSH(search.by_end, end);
        }
    if (has_memory && search.by_end.count) {
        match_by_peers(&search.by_start, group, tolerance_ns);
        qsort(search.by_start.items, search.by_start.count, sizeof(struct end), compare_starts);
        qsort(search.by_end.items, search.by_end.count, sizeof(struct end), compare_ends);
        has_memory = match_by_times(&search);
    }
    ARRAY_FREE(search.by_start);
    ARRAY_FREE(search.by_end);
    map_free(&search.choices);
    return has_memory;
}

bool messages_match(struct row_group series, int64_t clock_error_ns)
{
    bool has_stages = false;

    FOR_EACH_ROW (series, row)
        has_stages |= row->label.coordinate[AXIS_PP] > 0;
    /* Messages pass along a pipeline. */
    if (has_stages && !series.rows->parts->facts.has_named_group)
        rows_group_by(series, 1 << AXIS_TP | 1 << AXIS_CP | 1 << AXIS_DP);
    FOR_EACH_GROUP (series, group)
        if (!match_group(group, part_tolerance_ns(group.rows->parts, clock_error_ns)))
            return false;
    return true;
}
