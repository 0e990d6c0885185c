#include "analysis/comparison/phases.h"

#include "analysis/comparison/region_times.h"

#include <string.h>

enum {
    LEAST_ITERATIONS = 3,
    WARM_UP_PART = 4, /* of a loop's rounds, at most this part is its warm-up */
    /* A region that fills less than this part of its time makes no phase. Nor does a loop, or a gap
     * between two, that is shorter than this part of the longest loop. */
    SMALLEST_PART = 100
};

struct phases_letter {
    struct period steady, wanted;
    struct phase phases[];
};

struct phase_search {
    struct phases *phases;
    const struct timelines *timelines;
    const struct timeline *timeline;
    struct region_times times;
    int64_t shortest_ns;    /* of a phase */
    uint32_t steady_region; /* the one that counts the longest loop's iterations */
};

static int64_t length_of(struct period period)
{
    return period.to_ns - period.from_ns;
}

static bool fills(const struct region_time *time, struct period period)
{
    return time->work_ns * SMALLEST_PART >= (double)length_of(period);
}

static bool is_in_loop(const struct phase_search *search, const struct region_time *time)
{
    return time->rounds >= LEAST_ITERATIONS && fills(time, time->period) &&
           length_of(time->period) >= search->shortest_ns;
}

static bool lies_within(const struct region_time *time, struct period period)
{
    return time->period.from_ns >= period.from_ns && time->period.to_ns <= period.to_ns;
}

/* Inner loops and nested calls cut a region into more segments than the phase has iterations. So of
 * the heavy regions that recur throughout it, the rarest counts them. */
static const struct region_time *counting_region(const struct phase_search *search,
                                                 const struct region_time *heaviest,
                                                 struct period period)
{
    const struct region_time *rarest = heaviest;

    for (size_t i = 0; i < search->times.all.count; i++) {
        const struct region_time *time = &search->times.all.items[i];

        if (is_in_loop(search, time) && lies_within(time, period) &&
            time->rounds < rarest->rounds && 5 * time->work_ns >= heaviest->work_ns &&
            length_of(time->period) >= length_of(period) / 5 * 4)
            rarest = time;
    }
    return rarest;
}

static bool add_phase(struct phase_search *search, struct period period, bool is_loop)
{
    const struct region_time *heaviest = NULL;
    struct phase phase = {period, 1, NO_REGION};

    for (size_t i = 0; i < search->times.all.count; i++) {
        const struct region_time *time = &search->times.all.items[i];

        if (lies_within(time, period) && fills(time, period) &&
            (!is_loop || is_in_loop(search, time)) &&
            (!heaviest || time->work_ns > heaviest->work_ns))
            heaviest = time;
    }
    if (heaviest)
        phase.region = search->timelines->regions.shared_numbers[heaviest->region];
    if (heaviest && is_loop) {
        const struct region_time *counting = counting_region(search, heaviest, period);

        phase.iterations = counting->rounds;
        if (length_of(period) > length_of(search->phases->steady)) {
            search->phases->steady = period;
            search->steady_region = counting->region;
        }
    }
    return ARRAY_PUSH(search->phases->all, phase);
}

/* A loop's last iteration goes on after its last work, and may wait long. */
static bool add_loop(struct phase_search *search, struct period loop, int64_t iterations,
                     int64_t next_ns, int64_t *done_ns)
{
    int64_t short_ns = search->shortest_ns;

    if (loop.from_ns - *done_ns < short_ns)
        loop.from_ns = *done_ns;
    else if (!add_phase(search, (struct period){*done_ns, loop.from_ns}, false))
        return false;
    if (next_ns - loop.to_ns < MAX(short_ns, 2 * length_of(loop) / (iterations - 1)))
        loop.to_ns = next_ns;
    *done_ns = loop.to_ns;
    return add_phase(search, loop, true);
}

/* Recurring regions that overlap in time are one loop. */
static bool divide(struct phase_search *search)
{
    struct period loop = {0, 0};
    int64_t done_ns = search->timelines->start_ns, end_ns = search->timelines->end_ns,
            iterations = 0;
    bool has_memory = true;

    for (size_t i = 0; i < search->times.all.count; i++)
        if (is_in_loop(search, &search->times.all.items[i]))
            search->shortest_ns = MAX(search->shortest_ns,
                                      length_of(search->times.all.items[i].period) / SMALLEST_PART);
    for (size_t i = 0; has_memory && i < search->times.all.count; i++) {
        const struct region_time *time = &search->times.all.items[i];

        if (!is_in_loop(search, time))
            continue;
        if (iterations && time->period.from_ns < loop.to_ns) {
            loop.to_ns = MAX(loop.to_ns, time->period.to_ns);
            continue;
        }
        has_memory =
            !iterations || add_loop(search, loop, iterations, time->period.from_ns, &done_ns);
        loop = time->period;
        iterations = time->rounds;
    }
    return has_memory && (!iterations || add_loop(search, loop, iterations, end_ns, &done_ns)) &&
           (done_ns >= end_ns || add_phase(search, (struct period){done_ns, end_ns}, false));
}

/* Where the next round of the counting region starts, from `*segment` on; else the loop's end. */
static int64_t next_round_ns(const struct phase_search *search, uint32_t *segment)
{
    const struct timeline *timeline = search->timeline;
    uint32_t i = *segment, end = timeline_last_segment(timeline);

    while (i < end && (timeline_region(timeline, i) != search->steady_region ||
                       !timeline_length_ns(timeline, i)))
        i++;
    int64_t start_ns = i < end ? timeline->starts.items[i] : search->phases->steady.to_ns;

    while (i < end && region_is_own_doing(timelines_kind_of(search->timelines, timeline, i)))
        i++;
    *segment = MAX(i, MIN(*segment + 1, end));
    return start_ns;
}

static int64_t start_of_round(const struct phase_search *search, int64_t round)
{
    uint32_t segment = 0;
    int64_t start_ns = 0;

    for (int64_t seen = 0; seen <= round && start_ns != search->phases->steady.to_ns; seen++)
        start_ns = next_round_ns(search, &segment);
    return start_ns;
}

static struct period find_iterations(const struct phase_search *search, int64_t first, int64_t last)
{
    return start_of_round(search, last) < search->phases->steady.to_ns
               ? (struct period){start_of_round(search, first), start_of_round(search, last + 1)}
               : (struct period){0, 0};
}

/* A program that compiles or loads itself on first use may spend longer on its first rounds than on
 * all the others. Those are then a phase of their own. */
static bool split_off_warm_up(struct phase_search *search)
{
    struct phases *phases = search->phases;
    struct period steady = phases->steady;
    size_t index = 0;

    while (index < phases->all.count && phases->all.items[index].period.to_ns != steady.to_ns)
        index++;
    int64_t rounds = index < phases->all.count ? phases->all.items[index].iterations : 0;
    if (rounds < WARM_UP_PART)
        return true;
    int64_t last_warm = rounds / WARM_UP_PART, warm = 0;
    int64_t usual_ns = (steady.to_ns - start_of_round(search, last_warm)) / (rounds - last_warm);
    uint32_t segment = 0;

    if (length_of(steady) < 2 * usual_ns * rounds)
        return true;
    int64_t start_ns = next_round_ns(search, &segment);
    for (; warm < last_warm && steady.to_ns - start_ns > usual_ns * (rounds - warm) / 2 * 3; warm++)
        start_ns = next_round_ns(search, &segment);
    if (start_ns <= steady.from_ns || !ARRAY_EXTEND(phases->all, phases->all.count + 1))
        return start_ns <= steady.from_ns;
    struct phase *phase = &phases->all.items[index];

    memmove(phase + 1, phase, (phases->all.count - 1 - index) * sizeof *phase);
    phase[0].period.to_ns = phase[1].period.from_ns = phases->steady.from_ns = start_ns;
    phase[0].iterations = MAX(warm, 1);
    phase[1].iterations -= warm;
    return true;
}

static void search_and_tell(struct phases *phases, const struct stretches *stretches,
                            const struct rank_stretches *rank, int64_t first, int64_t last)
{
    struct mail *mail = stretches->timelines->mail;
    struct phase_search search = {phases, stretches->timelines, rank->timeline,
                                  .steady_region = NO_REGION};

    mail_check(mail, region_times_take(&search.times, search.timelines, rank->timeline) &&
                         divide(&search) && split_off_warm_up(&search));
    region_times_free(&search.times);
    struct phases_letter head = {phases->steady, {0, 0}};

    if (first != NO_ITERATION)
        head.wanted = find_iterations(&search, first, last);
    mail_send_joined(mail, 0, 0, &head, sizeof head, phases->all.items,
                     phases->all.count * sizeof(struct phase));
}

struct phase_delivery {
    struct phases *phases;
    struct mail *mail;
};

/* Member 0 passes them on. */
static void take_phases(void *context, const struct letter *letter)
{
    const struct phase_delivery *delivery = context;
    const struct phases_letter *sent = letter->data;
    struct phases *phases = delivery->phases;

    for (int32_t member = 1; !delivery->mail->team->member && member < delivery->mail->team->size;
         member++)
        mail_send(delivery->mail, member, 0, sent, letter->size);
    phases->steady = sent->steady;
    phases->wanted = sent->wanted;
    phases->all.count = 0;
    for (size_t i = 0; i < (letter->size - sizeof *sent) / sizeof(struct phase); i++)
        mail_check(delivery->mail, ARRAY_PUSH(phases->all, sent->phases[i]));
}

bool phases_find(struct phases *phases, const struct stretches *stretches, int64_t first,
                 int64_t last)
{
    const struct run *run = stretches->timelines->run;
    struct mail *mail = stretches->timelines->mail;
    int64_t most_ns = 0, lowest = -(int64_t)RANK_LIMIT; /* negated, for the maximum */

    for (size_t i = 0; i < run->ranks.count; i++)
        most_ns = MAX(most_ns, stretches->ranks[i].totals.work_ns);
    if (!mail_maximum(mail, &most_ns, 1))
        return false;
    for (size_t i = 0; i < run->ranks.count; i++)
        if (stretches->ranks[i].timeline && stretches->ranks[i].totals.work_ns >= most_ns / 20)
            lowest = MAX(lowest, -(int64_t)run->ranks.items[i].process->rank);
    if (!mail_maximum(mail, &lowest, 1))
        return false;
    ptrdiff_t index = run_index_of(run, (int32_t)-lowest);

    if (index >= 0)
        search_and_tell(phases, stretches, &stretches->ranks[index], first, last);
    mail_deliver_all(mail, (letter_handler *[]){take_phases},
                     &(struct phase_delivery){phases, mail});
    return mail_all_are_well(mail);
}
