/* A chain of dependencies may change members at every link, and a delivery for each would be slow.
 * So the members work out the changes, and member 0 plays them, a window of time after another. */
#include "analysis/replay/replay.h"

#include "analysis/replay/replayer.h"

#include <math.h>
#include <string.h>

enum {
    SEGMENTS_PER_SAMPLE = 127,
    /* A window visits every timeline, so it should have many segments of each. But it must stay a
     * small part of the run, to take little memory. */
    LEAST_WINDOW = 4096,
    MOST_PER_TIMELINE = 128,
    WINDOWS = 64
};

enum letter_kind {
    LETTER_CHANGES,
    LETTER_MEMBERS,
    LETTER_TIMELINE,
    LETTER_STEPS,
    LETTER_USED
};

struct timeline_letter {
    uint32_t id, replica;
    int64_t start_ns, end_ns, idle_ns;
};

struct replay {
    struct replay_results *results;
    struct changes *changes;
    struct replay_plan plan;
    const struct timelines *timelines;
    struct mail *mail;
    struct step_teller *tellers;   /* by place */
    ARRAY(int64_t) sampled_starts; /* of segments, in order */
    step_buffer steps;
    /* Only on member 0 */
    struct replayer replayer;
    ARRAY(int64_t) replica_spans_ns; /* from each one's first start to the end of the run */
};

static void take_changes(void *context, const struct letter *letter)
{
    struct replay *replay = context;
    const struct change *sent = letter->data;

    for (size_t i = 0; i < letter->size / sizeof *sent; i++)
        mail_check(replay->mail, ARRAY_PUSH(replay->changes->all, sent[i]));
}

static void take_members(void *context, const struct letter *letter)
{
    struct replay *replay = context;
    const struct party_member *sent = letter->data;

    for (size_t i = 0; i < letter->size / sizeof *sent; i++)
        mail_check(replay->mail, ARRAY_PUSH(replay->changes->members, sent[i]));
}

static void take_timeline(void *context, const struct letter *letter)
{
    struct replay *replay = context;
    const struct timeline_letter *sent = letter->data;

    if (!mail_check(replay->mail,
                    ARRAY_EXTEND(replay->replica_spans_ns, (size_t)sent->replica + 1) &&
                        replayer_add_timeline(&replay->replayer, sent->id, sent->replica,
                                              sent->end_ns, sent->idle_ns)))
        return;
    int64_t *span_ns = &replay->replica_spans_ns.items[sent->replica];

    *span_ns = MAX(*span_ns, replay->timelines->end_ns - sent->start_ns);
}

static void take_steps(void *context, const struct letter *letter)
{
    struct replay *replay = context;
    const uint64_t *id = letter->data;

    mail_check(replay->mail, replayer_add_steps(&replay->replayer, (uint32_t)*id, id + 1,
                                                letter->size - sizeof *id));
}

static void take_used(void *context, const struct letter *letter)
{
    ((struct replay *)context)->results->used_what_ifs |= *(const uint32_t *)letter->data;
}

static letter_handler *const handlers[] = {[LETTER_CHANGES] = take_changes,
                                           [LETTER_MEMBERS] = take_members,
                                           [LETTER_TIMELINE] = take_timeline,
                                           [LETTER_STEPS] = take_steps,
                                           [LETTER_USED] = take_used};

static bool share_changes(struct replay *replay)
{
    struct changes *changes = replay->changes;
    struct mail *mail = replay->mail;

    if (mail->team->member)
        changes->all.count = changes->members.count = 0;
    for (int32_t member = 1; changes->all.count && member < mail->team->size; member++) {
        mail_send(mail, member, LETTER_CHANGES, changes->all.items,
                  changes->all.count * sizeof(struct change));
        if (changes->members.count)
            mail_send(mail, member, LETTER_MEMBERS, changes->members.items,
                      changes->members.count * sizeof(struct party_member));
    }
    mail_deliver(mail, handlers, replay);
    return mail_all_are_well(mail);
}

static int compare_times(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static bool name_regions(struct replay *replay)
{
    const struct regions *regions = &replay->timelines->regions;
    uint32_t *named = replay->plan.region_what_ifs = calloc(regions->kinds.count, sizeof *named);

    for (uint32_t i = 0; named && i < regions->kinds.count; i++)
        named[i] = what_ifs_of_region(replay->plan.what_ifs, region_name(regions, i),
                                      regions->kinds.items[i]);
    return named;
}

static bool prepare(struct replay *replay)
{
    const struct timelines *timelines = replay->timelines;
    size_t next = 0;

    if (!(replay->tellers = calloc(timelines->own.count + 1, sizeof *replay->tellers)))
        return false;
    for (size_t place = 0; place < timelines->own.count; place++) {
        struct timeline *timeline = timelines->own.items[place];

        if (!step_teller_start(&replay->tellers[place], timelines, timeline))
            return false;
        for (; next < timeline->regions.count; next += SEGMENTS_PER_SAMPLE)
            if (!ARRAY_PUSH(replay->sampled_starts, timeline->starts.items[next]))
                return false;
        next -= timeline->regions.count;
    }
    if (replay->sampled_starts.count)
        qsort(replay->sampled_starts.items, replay->sampled_starts.count, sizeof(int64_t),
              compare_times);
    return !replay->plan.what_ifs->count || name_regions(replay);
}

/* The end of a thread other than a rank's main one says nothing: it may long have been idle. */
static void announce_timelines(struct replay *replay)
{
    const struct timelines *timelines = replay->timelines;

    for (size_t place = 0; place < timelines->own.count; place++) {
        const struct timeline *timeline = timelines->own.items[place];
        int64_t end_ns = timeline->starts.items[timeline_last_segment(timeline)];

        step_teller_rewind(&replay->tellers[place], &replay->plan);
        MAIL_SEND(replay->mail, 0, LETTER_TIMELINE, struct timeline_letter, timeline->id,
                  replica_of(&replay->plan.stretches->replicas,
                             timelines_rank_of(timelines, timeline->id)),
                  timeline->starts.items[0], end_ns,
                  timeline->is_main ? MAX(timelines->end_ns - end_ns, 0) : -1);
    }
    mail_deliver(replay->mail, handlers, replay);
}

static void play_windows(struct replay *replay)
{
    const struct timelines *timelines = replay->timelines;
    const int64_t *starts = replay->sampled_starts.items;
    size_t left = replay->sampled_starts.count;
    size_t samples =
        MAX(MIN(left / WINDOWS, MOST_PER_TIMELINE * timelines->own.count / SEGMENTS_PER_SAMPLE),
            LEAST_WINDOW / SEGMENTS_PER_SAMPLE);

    for (int64_t from_ns = INT64_MAX; from_ns != INT64_MIN;) {
        while (left && starts[left - 1] >= from_ns)
            left--;
        from_ns = left > samples ? starts[left - samples] : INT64_MIN;
        if (!mail_maximum(replay->mail, &from_ns, 1))
            return;
        /* The others go on to the next window while member 0 plays the last one. */
        mail_check(replay->mail, replayer_play(&replay->replayer));
        for (size_t place = 0; place < timelines->own.count; place++) {
            uint64_t id = timelines->own.items[place]->id;

            if (place + 2 < timelines->own.count) {
                prefetch_bytes(timelines->own.items[place + 2], sizeof(struct timeline));
                step_teller_prefetch(&replay->tellers[place + 1]);
            }
            replay->steps.count = 0;
            if (mail_check(replay->mail, step_teller_tell(&replay->tellers[place], &replay->plan,
                                                          from_ns, &replay->steps)) &&
                replay->steps.count)
                mail_send_joined(replay->mail, 0, LETTER_STEPS, &id, sizeof id, replay->steps.items,
                                 replay->steps.count);
        }
        mail_deliver(replay->mail, handlers, replay);
    }
    mail_check(replay->mail, replay->mail->failed || replayer_play(&replay->replayer));
}

static bool keep_lengths(struct replay *replay)
{
    struct replay_results *results = replay->results;
    size_t replicas = replay->plan.stretches->replicas.count, first = results->lengths_ns.count;
    double elapsed_ns = (double)(replay->timelines->end_ns - replay->timelines->start_ns);

    if (!ARRAY_EXTEND(results->lengths_ns, first + replay->plan.lane_count * replicas))
        return false;
    for (size_t i = 0; i < replay->replayer.timelines.count; i++) {
        const struct played_timeline *timeline = &replay->replayer.timelines.items[i];

        for (size_t lane = 0; lane < replay->plan.lane_count; lane++) {
            double *length_ns =
                &results->lengths_ns.items[first + lane * replicas + timeline->replica];
            /* A server that was profiled after another has not taken the other's time. */
            double span_ns = replay->plan.lanes[lane].is_apart
                                 ? (double)replay->replica_spans_ns.items[timeline->replica]
                                 : elapsed_ns;

            *length_ns = fmax(*length_ns, span_ns + timeline->gains.ns[lane]);
        }
    }
    return true;
}

static void fill_lanes(struct replay_plan *plan, size_t first_change)
{
    plan->lanes = plan->changes->all.items + first_change;
    plan->lane_count = MIN(plan->changes->all.count - first_change, LANES);
    plan->apart_lanes = 0;
    for (size_t lane = 0; lane < LANES; lane++) {
        struct change change = lane < plan->lane_count ? plan->lanes[lane] : (struct change){0};

        plan->lane_shortfalls[lane] =
            (uint8_t)(change.kind < CHANGE_MEND ? change.kind : CHANGE_MEND + lane);
        plan->apart_lanes |= (uint8_t)(change.is_apart << lane);
    }
}

static double transfer_factor_of(const struct replay_plan *plan, size_t lane)
{
    if (lane >= plan->lane_count)
        return 1;
    const struct change *change = &plan->lanes[lane];

    if (change->kind == CHANGE_WHAT_IF &&
        what_ifs_of_region(plan->what_ifs, "", REGION_COMMUNICATION) >> change->what_if & 1)
        return plan->what_ifs->all[change->what_if].factor;
    return change->kind != CHANGE_IDEAL_NETWORK;
}

bool replay_run(struct replay_results *results, struct stretches *stretches,
                struct changes *changes, const struct what_ifs *what_ifs)
{
    struct replay replay = {results,
                            changes,
                            {.stretches = stretches, .changes = changes, .what_ifs = what_ifs},
                            stretches->timelines,
                            .mail = stretches->timelines->mail};

    results->lengths_ns.count = 0;
    if (!share_changes(&replay) || !changes->all.count)
        return !replay.mail->failed;
    bool is_prepared = mail_check(replay.mail, prepare(&replay));

    for (size_t first = 0;
         first < changes->all.count && mail_all_are_well(replay.mail) && is_prepared;
         first += LANES) {
        fill_lanes(&replay.plan, first);
        replay.replayer.id_shift = replay.timelines->id_shift;
        for (size_t lane = 0; lane < LANES; lane++)
            replay.replayer.transfer_factors[lane] = transfer_factor_of(&replay.plan, lane);
        announce_timelines(&replay);
        play_windows(&replay);
        mail_check(replay.mail, keep_lengths(&replay));
        replayer_free(&replay.replayer);
    }
    MAIL_SEND(replay.mail, 0, LETTER_USED, uint32_t, replay.plan.used_what_ifs);
    mail_deliver(replay.mail, handlers, &replay);
    for (size_t i = 0; replay.tellers && i < replay.timelines->own.count; i++)
        free(replay.tellers[i].order);
    free(replay.tellers);
    free(replay.plan.region_what_ifs);
    ARRAY_FREE(replay.sampled_starts);
    ARRAY_FREE(replay.replica_spans_ns);
    ARRAY_FREE(replay.steps);
    return mail_all_are_well(replay.mail);
}
