/* Member 0 walks the path. The path may change members at every wait, and a delivery for each
 * change would be slow, so member 0 fetches a timeline's waits many at a time. */
#include "analysis/waits/critical_path.h"

#include "analysis/waits/waits.h"

enum {
    WAITS_HELD = 8192, /* of all timelines together */
    LEAST_FETCH = 8
};

enum letter_kind {
    LETTER_FETCH,
    LETTER_WAITS,
    LETTER_LEG
};

/* A part of the path on one timeline. To fetch, it only has its end. */
struct leg {
    int64_t from_ns, to_ns;
    uint32_t timeline;
};

struct fetched_wait {
    packed_ns begin_ns, end_ns;
    uint32_t cause;
};

/* Some waits of a timeline, the latest first. */
struct fetched {
    ARRAY(struct fetched_wait) waits;
    size_t passed;
    bool reaches_start;
};

struct walk {
    struct timelines *timelines;
    int64_t *by_region_ns, *by_rank_ns;
    size_t fetch_size;

    /* Only on member 0 */
    uint32_t timeline;
    int64_t time_ns, changes_in_no_time;
    ARRAY(struct fetched) fetched;
    struct map fetched_numbers; /* by id, from 1 */
};

static void take_fetch(void *context, const struct letter *letter)
{
    const struct walk *walk = context;
    const struct leg *leg = letter->data;
    struct timeline *timeline = timelines_find(walk->timelines, leg->timeline);
    const struct dependency *waits = timeline->dependencies.items;
    size_t end = waits_begun_before(timeline, leg->to_ns, 0), count = 0;

    for (size_t i = end; i-- && count < walk->fetch_size;)
        count += wait_end_ns(timeline, &waits[i]) > wait_begin_ns(timeline, &waits[i]);
    struct fetched_wait *room =
        mail_write(walk->timelines->mail, letter->sender, LETTER_WAITS, count * sizeof *room);

    for (size_t filled = 0; room && filled < count;) {
        const struct dependency *wait = &waits[--end];

        room[filled] = (struct fetched_wait){wait_begin_ns(timeline, wait),
                                             wait_end_ns(timeline, wait), wait->cause};
        filled += room[filled].end_ns > room[filled].begin_ns;
    }
}

static void take_leg(void *context, const struct letter *letter)
{
    const struct walk *walk = context;
    const struct leg *leg = letter->data;
    struct timeline *timeline = timelines_find(walk->timelines, leg->timeline);
    int32_t rank = timelines_rank_of(walk->timelines, leg->timeline);

    walk->by_rank_ns[timelines_index_of_rank(walk->timelines, rank)] += leg->to_ns - leg->from_ns;
    FOR_EACH_PIECE (piece, timeline, leg->from_ns, leg->to_ns)
        walk->by_region_ns[piece.region] += piece.to_ns - piece.from_ns;
}

/* Of the timeline that the walk is on. NULL when memory runs out. */
static struct fetched *fetched_here(struct walk *walk)
{
    uint64_t *number = map_insert(&walk->fetched_numbers, walk->timeline);

    if (number && !*number && ARRAY_EXTEND(walk->fetched, walk->fetched.count + 1))
        *number = walk->fetched.count;
    return mail_check(walk->timelines->mail, number && *number) ? &walk->fetched.items[*number - 1]
                                                                : NULL;
}

static void send_leg(const struct walk *walk, enum letter_kind kind, int64_t from_ns)
{
    MAIL_SEND(walk->timelines->mail, timelines_holder_of(walk->timelines, walk->timeline), kind,
              struct leg, from_ns, walk->time_ns, walk->timeline);
}

/* Goes back to the end of a wait, or with NULL to the start of the run. */
static void step_back(struct walk *walk, const struct fetched_wait *wait)
{
    /* Clock error can make waits form a circle. The walk then goes through one of them. */
    bool changes = wait && walk->changes_in_no_time <= walk->timelines->count;
    int64_t from_ns = changes ? MIN(wait->end_ns, walk->time_ns)
                      : wait  ? wait->begin_ns
                              : INT64_MIN;

    from_ns = MAX(from_ns, walk->timelines->start_ns);
    if (from_ns < walk->time_ns)
        send_leg(walk, LETTER_LEG, from_ns);
    walk->changes_in_no_time = from_ns == walk->time_ns ? walk->changes_in_no_time + 1 : 0;
    walk->time_ns = from_ns;
    if (changes)
        walk->timeline = wait->cause;
}

/* Until it is at the start, or has to fetch. */
static void walk_on(struct walk *walk)
{
    for (struct fetched *here;
         walk->time_ns > walk->timelines->start_ns && (here = fetched_here(walk));) {
        while (here->passed < here->waits.count &&
               here->waits.items[here->passed].begin_ns >= walk->time_ns)
            here->passed++;
        bool has_wait = here->passed < here->waits.count;

        if (!has_wait && !here->reaches_start) {
            send_leg(walk, LETTER_FETCH, 0);
            return;
        }
        step_back(walk, has_wait ? &here->waits.items[here->passed] : NULL);
    }
}

static void take_waits(void *context, const struct letter *letter)
{
    struct walk *walk = context;
    const struct fetched_wait *waits = letter->data;
    size_t count = letter->size / sizeof *waits;
    struct fetched *here = fetched_here(walk);

    if (!here || !mail_check(walk->timelines->mail, ARRAY_RESERVE(here->waits, count)))
        return;
    for (size_t i = 0; i < count; i++)
        here->waits.items[i] = waits[i];
    here->waits.count = count;
    here->passed = 0;
    here->reaches_start = count < walk->fetch_size;
    walk_on(walk);
}

bool critical_path_find(struct timelines *timelines, int64_t *by_region_ns, int64_t *by_rank_ns)
{
    static letter_handler *const handlers[] = {
        [LETTER_FETCH] = take_fetch, [LETTER_WAITS] = take_waits, [LETTER_LEG] = take_leg};
    struct walk walk = {
        .timelines = timelines,
        .by_region_ns = by_region_ns,
        .by_rank_ns = by_rank_ns,
        .fetch_size = (size_t)MAX(WAITS_HELD / MAX(timelines->count, 1), LEAST_FETCH),
        .timeline = timelines->last_timeline,
        .time_ns = timelines->end_ns,
    };

    if (timelines->mail->team->member == 0 && timelines->count)
        walk_on(&walk);
    mail_deliver_all(timelines->mail, handlers, &walk);
    for (size_t i = 0; i < walk.fetched.count; i++)
        ARRAY_FREE(walk.fetched.items[i].waits);
    ARRAY_FREE(walk.fetched);
    map_free(&walk.fetched_numbers);
    return mail_all_are_well(timelines->mail);
}
