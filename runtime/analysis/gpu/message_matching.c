#include "analysis/gpu/message_matching.h"

#include "base/binary_search.h"
#include "trace/model/model.h"

enum {
    NEAREST_TRIED = 32,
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
    waiter->part->match = (struct match){.arrival_ns = partner->part->start_ns, .cause = partner->row->rank,
                                         .tie = TIE_DIRECT, .is_inferred = is_inferred};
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
    const struct end *first = channel->receives + channel->receive_count, *next = first, *limit = ends->items + ends->count;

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
    return channel->send_count && channel->receive_count && channel->sends->sender != channel->sends->receiver;
}

static size_t count_pairs(const end_list *ends)
{
    size_t pairs = 0;

    FOR_EACH_CHANNEL (ends, channel)
        pairs += has_both_ends(&channel) ? MIN(channel.send_count, channel.receive_count) : 0;
    return pairs;
}

/* Whether the first part is over before the other begins. The stated error of the clocks is no bound, so
 * it must be so by much, or else the next of its kind must fit better. */
static bool has_no_partner(const struct end *end, bool is_last, const struct profiled_part *other, int64_t tolerance_ns)
{
    int64_t end_ns = end->part->end_ns, longer_ns = MAX(end_ns - end->part->start_ns, other->end_ns - other->start_ns);

    return (other->start_ns - end_ns - STAMP_ERROR_NS - longer_ns / 20) / 4 > tolerance_ns ||
           (!is_last && end_ns < other->start_ns && end[1].part->end_ns - other->end_ns < other->end_ns - end_ns);
}

/* An eager send may be over before its receive begins. Returns how many receives are left over, of
 * those that begin while the sender's profiler runs. */
static size_t pair_up(const struct channel *channel, bool is_eager, int64_t tolerance_ns)
{
    const struct end *send = channel->sends, *last_send = send + channel->send_count - 1;
    const struct end *receive = channel->receives, *last_receive = receive + channel->receive_count - 1;
    struct period sending = send->row->captured;
    size_t left_over = 0;

    for (const struct end *end = send; end <= last_receive; end++)
        end->part->match.tie = TIE_UNMATCHED;
    for (; receive <= last_receive; receive++) {
        while (send <= last_send && (is_eager ? send->part->end_ns < receive->row->captured.from_ns
                                              : has_no_partner(send, send == last_send, receive->part, tolerance_ns)))
            send++;
        if (send > last_send || has_no_partner(receive, receive == last_receive || is_eager, send->part, tolerance_ns)) {
            left_over += receive->part->end_ns > sending.from_ns && receive->part->start_ns < sending.to_ns;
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

        if (left_over > channel.receive_count / 20 && pair_up(&channel, true, tolerance_ns) >= left_over)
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
    const struct end *waiter, *best;
    int64_t distance_ns, tolerance_ns;
};

/* A part ends together with its partner, or else just after that has begun. */
static void try_around(struct partner_search *search, const end_list *ends, size_t middle)
{
    const struct profiled_part *own = search->waiter->part;
    int32_t rank = search->waiter->row->rank;

    for (size_t i = middle - MIN(middle, NEAREST_TRIED); i < MIN(middle + NEAREST_TRIED, ends->count); i++) {
        const struct end *end = &ends->items[i];
        const struct profiled_part *other = end->part;
        int64_t distance_ns = MIN(llabs(other->end_ns - own->end_ns), llabs(own->end_ns - other->start_ns));

        if (end->row->rank == rank || (other->facts.kind == own->facts.kind && own->facts.kind != OPERATION_MESSAGES) ||
            MAX(own->start_ns, other->start_ns) - MIN(own->end_ns, other->end_ns) > search->tolerance_ns)
            continue;
        if (!search->best || (COMPARE(distance_ns, search->distance_ns) ?: COMPARE(abs(end->row->rank - rank), abs(search->best->row->rank - rank))) < 0) {
            search->best = end;
            search->distance_ns = distance_ns;
        }
    }
}

static void match_by_times(const end_list *by_start, const end_list *by_end, int64_t tolerance_ns)
{
    for (const struct end *end = by_end->items; end < by_end->items + by_end->count; end++) {
        struct partner_search search = {end, .tolerance_ns = tolerance_ns + STAMP_ERROR_NS};
        struct profiled_part *part = end->part;
        int64_t blocked_ns = part_blocked_ns(part);

        /* The partner of one that names its peer is missing, if that has not found it. */
        if (part->match.tie != TIE_UNMATCHED || (part->facts.has_named_group && part->facts.peer != UNKNOWN && part->facts.kind != OPERATION_MESSAGES))
            continue;
        try_around(&search, by_end, lower_bound(by_end->items, 0, by_end->count, part->end_ns, ends_before));
        try_around(&search, by_start, lower_bound(by_start->items, 0, by_start->count, part->end_ns, starts_before));
        if (search.best && search.distance_ns <= blocked_ns / 2 + USUAL_TRANSFER_NS + tolerance_ns)
            tie_to(end, search.best, true);
    }
}

static bool match_group(struct row_group group, int64_t tolerance_ns)
{
    end_list by_start = {0}, by_end = {0};
    bool has_memory = true;

    FOR_EACH_ROW (group, row)
        for (size_t i = 0; has_memory && i < row->count; i++) {
            struct end end = {&row->parts[i], row, UNKNOWN, UNKNOWN};

            has_memory = ARRAY_PUSH(by_start, end) && ARRAY_PUSH(by_end, end);
        }
    if (has_memory && by_start.count) {
        match_by_peers(&by_start, group, tolerance_ns);
        qsort(by_start.items, by_start.count, sizeof(struct end), compare_starts);
        qsort(by_end.items, by_end.count, sizeof(struct end), compare_ends);
        match_by_times(&by_start, &by_end, tolerance_ns);
    }
    ARRAY_FREE(by_start);
    ARRAY_FREE(by_end);
    return has_memory;
}

bool messages_match(struct row_group series, int64_t clock_error_ns)
{
    bool has_stages = false;

    FOR_EACH_ROW (series, row)
        has_stages |= row->label.coordinate[AXIS_PP] > 0;
    /* Messages pass along a pipeline. */
    if (has_stages && !series.rows->parts->facts.has_named_group)
        rows_group_by(series, 1 << AXIS_TP | 1 << AXIS_CP | 1 << AXIS_DP, false);
    FOR_EACH_GROUP (series, group)
        if (!match_group(group, part_tolerance_ns(group.rows->parts, clock_error_ns)))
            return false;
    return true;
}
