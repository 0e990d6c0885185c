/* A hash chooses each channel's home, which sorts what happened on it by time. */
#include "analysis/waits/signals.h"

#include "analysis/waits/last_arrivals.h"

enum {
    OWN_SIGNALS_SKIPPED = 64,
    /* A loop that sees more updates than one for this many segments is not waiting for one. */
    SEGMENTS_PER_POLLED_SIGNAL = 16
};

enum letter_kind {
    LETTER_ENTRY,
    LETTER_MATCH
};

struct entry {
    uint64_t channel;
    int64_t time_ns; /* when it is given, or by when it must have been */
    int64_t from_ns; /* a taker's start */
    uint32_t timeline, index;
    uint32_t role, most_signals;
};

struct match {
    uint32_t timeline, index;
    struct point given; /* or NO_POINT */
};

struct matcher {
    struct timelines *timelines;
    ARRAY(struct entry) entries;
};

static void take_entry(void *context, const struct letter *letter)
{
    struct matcher *matcher = context;

    mail_check(matcher->timelines->mail,
               ARRAY_PUSH(matcher->entries, *(const struct entry *)letter->data));
}

/* MPI may wait for a post in any call of the epoch: in the one that was under way when it came, or
 * else in the next one that must have it. */
static uint32_t segment_that_takes(const struct timelines *timelines, struct timeline *timeline,
                                   const struct signal *signal, int64_t given_ns)
{
    uint32_t segment = MAX(timeline_segment_at(timeline, given_ns), signal->first);

    return segment > signal->last ||
                   region_is_own_doing(timelines_kind_of(timelines, timeline, segment))
               ? signal->last
               : segment;
}

/* A loop that polls ends within a few rounds of the update that it was looking for. */
static bool ends_loop(struct timeline *timeline, const struct signal *signal, int64_t given_ns)
{
    uint32_t left = signal->last - MIN(timeline_segment_at(timeline, given_ns), signal->last);

    return left <= MAX((signal->last - signal->first) / 8, SEGMENTS_PER_POLLED_SIGNAL);
}

static void take_match(void *context, const struct letter *letter)
{
    const struct timelines *timelines = ((const struct matcher *)context)->timelines;
    const struct match *match = letter->data;
    struct timeline *timeline = timelines_find(timelines, match->timeline);
    const struct signal *signal = &timeline->signals.items[match->index];
    bool is_polled = signal->role == SIGNAL_POLLED;
    int64_t given_ns = match->given.time_ns;

    if (match->given.timeline == NO_TIMELINE ||
        (is_polled && !ends_loop(timeline, signal, given_ns))) {
        struct segment_range range = {is_polled ? signal->first : signal->last, signal->last};

        mail_check(timelines->mail,
                   !signal->must_be_given || ARRAY_PUSH(timeline->unmatched, range));
        return;
    }
    uint32_t segment =
        is_polled ? signal->first : segment_that_takes(timelines, timeline, signal, given_ns);

    mail_check(timelines->mail,
               ARRAY_PUSH(timeline->overflow,
                          (struct dependency){.segment = segment & SEGMENT_MASK,
                                              .outlasts_segment = is_polled,
                                              .state = (unsigned)signal->state & STATE_MASK,
                                              .can_wait = true,
                                              .arrival_ns = given_ns,
                                              .cause = match->given.timeline}));
}

static letter_handler *const handlers[] = {
    [LETTER_ENTRY] = take_entry, [LETTER_MATCH] = take_match};

static void send_entry(const struct timelines *timelines, const struct timeline *timeline,
                       uint32_t index)
{
    const struct signal *signal = &timeline->signals.items[index];
    int64_t from_ns = timeline->starts.items[signal->first];
    int64_t until_ns = timeline->starts.items[signal->last + 1];

    /* If clock error made one look too late, all earlier ones would be taken a turn off. */
    if (signal->role == SIGNAL_TAKEN_IN_TURN)
        until_ns += MAX(timelines->run->clock_error_ns, 0);
    MAIL_SEND(timelines->mail, team_home_of(timelines->mail->team, signal->channel), LETTER_ENTRY,
              struct entry, signal->channel, signal->role == SIGNAL_GIVEN ? from_ns : until_ns,
              from_ns, timeline->id, index, signal->role,
              1 + (signal->last - signal->first) / SEGMENTS_PER_POLLED_SIGNAL);
}

static void send_entries(struct matcher *matcher)
{
    const struct timelines *timelines = matcher->timelines;
    size_t written = 0;

    for (size_t place = 0; place < timelines->own.count; place++) {
        const struct timeline *timeline = timelines->own.items[place];

        for (uint32_t i = 0; i < timeline->signals.count; i++) {
            if (timeline->signals.items[i].last >= timeline_last_segment(timeline))
                continue;
            send_entry(timelines, timeline, i);
            if (!timelines_pace_mail(timelines, &written, handlers, matcher))
                return;
        }
    }
    mail_deliver_all(timelines->mail, handlers, matcher);
}

/* Within a channel, the given ones come first. */
static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;

    return COMPARE(a->channel, b->channel)
               ?: COMPARE(a->role != SIGNAL_GIVEN, b->role != SIGNAL_GIVEN)
               ?: COMPARE(a->time_ns, b->time_ns)
               ?: COMPARE(a->timeline, b->timeline) ?: COMPARE(a->index, b->index);
}

static bool is_given_by(const void *entries, size_t index, int64_t time_ns)
{
    return ((const struct entry *)entries)[index].time_ns <= time_ns;
}

/* The last of `given[0..end)` that another rank gave during the taker's time, or NULL. */
static const struct entry *seen_by(const struct timelines *timelines, const struct entry *taker,
                                   const struct entry *given, size_t end)
{
    size_t first = lower_bound(given, 0, end, taker->from_ns, is_given_by);

    if (taker->role == SIGNAL_POLLED && end - first > taker->most_signals)
        return NULL;
    for (size_t i = end; i > first && end - i < OWN_SIGNALS_SKIPPED; i--)
        if (timelines_rank_of(timelines, given[i - 1].timeline) !=
            timelines_rank_of(timelines, taker->timeline))
            return &given[i - 1];
    return NULL;
}

/* Turns are matched from the last one back. Unlike counting from the first, that needs no start of
 * the run, which a piece may lack. False if a member has failed. */
static bool match_channel(struct matcher *matcher, const struct entry *given,
                          const struct entry *end, size_t *written)
{
    const struct timelines *timelines = matcher->timelines;
    size_t count = 0;

    while (given + count < end && given[count].role == SIGNAL_GIVEN)
        count++;
    size_t untaken = count;

    for (const struct entry *taker = end; taker-- > given + count;) {
        size_t by_then = lower_bound(given, 0, count, taker->time_ns, is_given_by);
        const struct entry *taken;

        if (taker->role == SIGNAL_TAKEN_IN_TURN) {
            untaken = MIN(untaken, by_then);
            taken = untaken ? &given[--untaken] : NULL;
        } else {
            taken = seen_by(timelines, taker, given, by_then);
        }
        MAIL_SEND(timelines->mail, timelines_holder_of(timelines, taker->timeline), LETTER_MATCH,
                  struct match, taker->timeline, taker->index,
                  taken ? (struct point){taken->time_ns, taken->timeline} : NO_POINT);
        if (!timelines_pace_mail(timelines, written, handlers, matcher))
            return false;
    }
    return true;
}

void signals_resolve(struct timelines *timelines)
{
    struct matcher matcher = {.timelines = timelines};
    size_t written = 0;

    send_entries(&matcher);
    struct entry *entries = matcher.entries.items;

    if (entries)
        qsort(entries, matcher.entries.count, sizeof *entries, compare_entries);
    for (size_t first = 0, end = 0; entries && first < matcher.entries.count; first = end) {
        while (end < matcher.entries.count && entries[end].channel == entries[first].channel)
            end++;
        if (!match_channel(&matcher, entries + first, entries + end, &written))
            break;
    }
    mail_deliver_all(timelines->mail, handlers, &matcher);
    ARRAY_FREE(matcher.entries);
}
