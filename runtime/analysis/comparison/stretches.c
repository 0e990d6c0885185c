#include "analysis/comparison/stretches.h"

#include "base/hash.h"

#include <string.h>

struct beats_letter {
    uint32_t replica;
    uint32_t counts[BEAT_KIND_COUNT];
    bool is_cut_short;
};

/* On member 0, what is known of a replica besides the least counts. */
struct beat_tally {
    uint32_t most[BEAT_KIND_COUNT];
    bool is_cut_short;
    uint64_t rhythm; /* of any rank; 0 until one has told */
};

struct rhythm_letter {
    uint32_t replica;
    uint64_t rhythm;
};

struct beat_census {
    struct stretches *stretches;
    struct beat_tally *tallies; /* by replica */
};

static struct timeline *most_awaited(const struct rank_timelines *rank)
{
    struct timeline *most = rank->all.items;

    for (size_t i = 1; i < rank->all.count; i++)
        if (rank->all.items[i].beats.count > most->beats.count)
            most = &rank->all.items[i];
    return most;
}

static uint32_t replica_at(const struct stretches *stretches, size_t index)
{
    return replica_of(&stretches->replicas,
                      stretches->timelines->run->ranks.items[index].process->rank);
}

static void send_counts(const struct stretches *stretches, size_t index)
{
    const struct timelines *timelines = stretches->timelines;
    const struct timeline *timeline = stretches->ranks[index].timeline;
    struct beats_letter letter = {.replica = replica_at(stretches, index),
                                  .is_cut_short = !timelines->ranks[index].reaches_finalize};

    for (size_t i = 0; i < timeline->beats.count; i++)
        letter.counts[timeline->beats.items[i].kind] +=
            timeline->beats.items[i].segment < timeline_last_segment(timeline);
    mail_send(timelines->mail, 0, 0, &letter, sizeof letter);
}

static void take_counts(void *context, const struct letter *letter)
{
    const struct beat_census *census = context;
    const struct beats_letter *sent = letter->data;
    struct replica_beats *beats = &census->stretches->beats[sent->replica];
    struct beat_tally *tally = &census->tallies[sent->replica];

    for (int kind = 0; kind < BEAT_KIND_COUNT; kind++) {
        beats->counts[kind] =
            beats->ranks ? MIN(beats->counts[kind], sent->counts[kind]) : sent->counts[kind];
        tally->most[kind] = MAX(tally->most[kind], sent->counts[kind]);
    }
    tally->is_cut_short |= sent->is_cut_short;
    beats->ranks++;
}

/* In a run that was cut short, some ranks got a little further than others. In a piece they did not
 * start together either, so only collectives that all their members are seen in can be counted. */
static void choose_kinds(const struct timelines *timelines, struct replica_beats *beats,
                         const struct beat_tally *tally)
{
    for (int kind = 0; kind < BEAT_KIND_COUNT; kind++) {
        uint32_t most = tally->most[kind];
        uint32_t tolerated = tally->is_cut_short && !timelines->is_piece ? 1 + most / 50 : 0;

        if (most - beats->counts[kind] > tolerated || (timelines->is_piece && kind > BEAT_OF_SOME))
            beats->counts[kind] = 0;
    }
}

static void take_choice(void *context, const struct letter *letter)
{
    memcpy(((struct stretches *)context)->beats, letter->data, letter->size);
}

static void tell_choice(struct stretches *stretches)
{
    struct mail *mail = stretches->timelines->mail;

    for (int32_t member = 1; mail->team->member == 0 && member < mail->team->size; member++)
        mail_send(mail, member, 0, stretches->beats,
                  stretches->replicas.count * sizeof *stretches->beats);
    mail_deliver(mail, (letter_handler *[]){take_choice}, stretches);
}

static bool is_common_to_all(int kind)
{
    return kind == BEAT_OF_ALL || kind == BEAT_ROOTED;
}

/* A hash of the order of all beats, from the first to the last of those in question. What ranks do
 * before and after that, such as handing out input, may differ. */
static uint64_t rhythm_of(const struct timeline *timeline, struct replica_beats left)
{
    uint64_t rhythm = 0, running = 0;

    for (size_t i = 0; i < timeline->beats.count; i++) {
        int kind = timeline->beats.items[i].kind;

        running = hash_add(rhythm ? running : 0, (uint64_t)kind);
        if (left.counts[kind] && !is_common_to_all(kind)) {
            left.counts[kind]--;
            rhythm = running | 1;
        }
    }
    return rhythm;
}

/* The stages of a pipeline make the same calls equally often, but each in an order of its own. */
static void take_rhythm(void *context, const struct letter *letter)
{
    const struct beat_census *census = context;
    const struct rhythm_letter *sent = letter->data;
    struct beat_tally *tally = &census->tallies[sent->replica];

    tally->rhythm = tally->rhythm ?: sent->rhythm;
    for (int kind = 0; sent->rhythm != tally->rhythm && kind < BEAT_KIND_COUNT; kind++)
        if (!is_common_to_all(kind))
            census->stretches->beats[sent->replica].counts[kind] = 0;
}

static void agree_on_beats(struct stretches *stretches, struct beat_tally *tallies)
{
    const struct timelines *timelines = stretches->timelines;
    struct mail *mail = timelines->mail;

    for (size_t i = 0; i < timelines->run->ranks.count; i++)
        if (stretches->ranks[i].timeline)
            send_counts(stretches, i);
    mail_deliver(mail, (letter_handler *[]){take_counts},
                 &(struct beat_census){stretches, tallies});
    for (uint32_t i = 0; mail->team->member == 0 && i < stretches->replicas.count; i++)
        choose_kinds(timelines, &stretches->beats[i], &tallies[i]);
    tell_choice(stretches);
    for (size_t i = 0; i < timelines->run->ranks.count; i++)
        if (stretches->ranks[i].timeline)
            MAIL_SEND(mail, 0, 0, struct rhythm_letter, replica_at(stretches, i),
                      rhythm_of(stretches->ranks[i].timeline,
                                stretches->beats[replica_at(stretches, i)]));
    mail_deliver(mail, (letter_handler *[]){take_rhythm},
                 &(struct beat_census){stretches, tallies});
    tell_choice(stretches);
}

static bool keep_beats(struct rank_stretches *rank, struct replica_beats left)
{
    struct timeline *timeline = rank->timeline;
    size_t kept = 0;

    for (size_t i = 0; i < timeline->beats.count; i++) {
        struct beat beat = timeline->beats.items[i];

        if (left.counts[beat.kind]) {
            left.counts[beat.kind]--;
            timeline->beats.items[kept++] = beat;
        }
    }
    timeline->beats.count = kept;
    return (rank->standings = calloc(stretch_count(timeline), sizeof *rank->standings));
}

bool stretches_cut(struct stretches *stretches, struct timelines *timelines)
{
    struct mail *mail = timelines->mail;
    size_t rank_count = timelines->run->ranks.count;

    *stretches = (struct stretches){.timelines = timelines};
    if (!replicas_find(&stretches->replicas, timelines))
        return false;
    struct beat_tally *tallies = calloc(stretches->replicas.count, sizeof *tallies);

    stretches->beats = calloc(stretches->replicas.count, sizeof *stretches->beats);
    stretches->ranks = calloc(rank_count + 1, sizeof *stretches->ranks);
    bool has_memory = mail_check(mail, tallies && stretches->beats && stretches->ranks);

    if (mail_all_are_well(mail) && has_memory) {
        for (size_t i = 0; i < rank_count; i++)
            stretches->ranks[i] =
                (struct rank_stretches){most_awaited(&timelines->ranks[i]), .is_peer = true};
        agree_on_beats(stretches, tallies);
        for (size_t i = 0; !mail->failed && i < rank_count; i++)
            if (stretches->ranks[i].timeline)
                mail_check(mail, keep_beats(&stretches->ranks[i],
                                            stretches->beats[replica_at(stretches, i)]));
    }
    free(tallies);
    return mail_all_are_well(mail);
}

void stretches_free(struct stretches *stretches)
{
    for (size_t i = 0; stretches->ranks && i < stretches->timelines->run->ranks.count; i++) {
        free(stretches->ranks[i].standings);
        ARRAY_FREE(stretches->ranks[i].handovers);
        map_free(&stretches->ranks[i].region_excesses);
    }
    free(stretches->ranks);
    free(stretches->beats);
    free(stretches->replicas.of_rank);
}
