#include "analysis/diagnosis.h"

#include "analysis/replay/replay.h"
#include "analysis/timelines/segment_times.h"

#include <string.h>

/* A rank is light if evening out would add work to it, and hardly ever take any away. */
#define STEADY_DEFICIT 0.6
/* With less than this share of the mean work, it has no part in that work. */
#define LEAST_SHARE 0.05

/* All but the first four are only on member 0. */
struct examination {
    struct stretches stretches;
    struct mail *mail;
    const struct what_ifs *what_ifs;
    struct diagnosis *diagnosis;
    const struct blame *blame;
    struct changes changes;
    struct replay_results results;
    struct party_standard standard;
    /* For the kinds before CHANGE_MEND: their changes, and their lengths by replica. */
    size_t plain_changes[CHANGE_MEND];
    ARRAY(double) plain_ns;
    size_t first_what_if; /* change */
};

static bool is_examiner(const struct examination *examination)
{
    return examination->mail->team->member == 0;
}

static double whole_length_ns(const struct examination *examination, size_t change)
{
    size_t replicas = examination->stretches.replicas.count;
    double longest_ns = 0;

    for (size_t i = 0; i < replicas; i++)
        longest_ns = MAX(longest_ns, examination->results.lengths_ns.items[change * replicas + i]);
    return longest_ns;
}

static bool would_change(const struct blame *blame, enum change_kind kind)
{
    struct rank_account all = blame_total(blame);

    return kind == CHANGE_NO_IO ? all.io_ns : kind != CHANGE_OWN_CORES || all.starved_ns;
}

/* The first replay also has the changes that need no suspects. Lanes are few, so one that would
 * change nothing gets none. */
static bool plan(struct examination *examination, bool is_first)
{
    struct changes *changes = &examination->changes;
    struct diagnosis *diagnosis = examination->diagnosis;
    uint32_t is_apart = examination->stretches.replicas.count > 1;
    bool has_memory = true;

    changes->all.count = 0;
    if (!is_first && !diagnosis->culprits.count)
        return true;
    for (uint32_t kind = 0; has_memory && kind < (is_first ? CHANGE_MEND : 1); kind++) {
        if (!would_change(examination->blame, kind))
            continue;
        examination->plain_changes[kind] = changes->all.count;
        has_memory =
            ARRAY_PUSH(changes->all,
                       (struct change){kind, .is_apart = is_apart && kind != CHANGE_IDEAL_NETWORK});
    }
    examination->first_what_if = changes->all.count;
    for (uint32_t i = 0; has_memory && is_first && i < examination->what_ifs->count; i++)
        has_memory = ARRAY_PUSH(changes->all, (struct change){CHANGE_WHAT_IF, .what_if = i});
    return has_memory && parties_plan(&diagnosis->culprits, changes, diagnosis->cases,
                                      examination->blame->rank_count, &examination->standard);
}

static bool keep_plain_results(struct examination *examination)
{
    struct diagnosis *diagnosis = examination->diagnosis;
    size_t replicas = examination->standard.replica_count;

    diagnosis->ideal_ns =
        whole_length_ns(examination, examination->plain_changes[CHANGE_IDEAL_NETWORK]);
    for (size_t i = 0; i < examination->what_ifs->count; i++)
        diagnosis->what_if_ns[i] =
            examination->results.used_what_ifs >> i & 1
                ? whole_length_ns(examination, examination->first_what_if + i)
                : -1;
    if (!ARRAY_EXTEND(examination->plain_ns, CHANGE_MEND * replicas))
        return false;
    for (size_t kind = 0; kind < CHANGE_MEND; kind++)
        memcpy(examination->plain_ns.items + kind * replicas,
               examination->results.lengths_ns.items + examination->plain_changes[kind] * replicas,
               replicas * sizeof(double));
    return true;
}

static void form_parties(struct examination *examination)
{
    struct diagnosis *diagnosis = examination->diagnosis;
    struct period steady = diagnosis->phases.steady;

    examination->standard =
        (struct party_standard){.replica_count = examination->stretches.replicas.count,
                                .unchanged = CHANGE_NOTHING,
                                .steady_ns = (double)(steady.to_ns - steady.from_ns)};
    for (size_t i = 0; i < examination->blame->rank_count; i++)
        examination->standard.waiting_ns += (double)examination->blame->ranks[i].wait_ns;
    parties_form(&diagnosis->culprits, diagnosis->cases, examination->blame->rank_count,
                 diagnosis->are_culprits_most);
}

/* Replays again for as long as that lets suspects off, since it changes what the others save. */
static bool find_culprits(struct examination *examination, bool is_first)
{
    struct diagnosis *diagnosis = examination->diagnosis;
    struct mail *mail = examination->mail;

    if (!suspects_find(diagnosis->cases, &examination->stretches, &diagnosis->phases,
                       examination->blame))
        return false;
    if (is_examiner(examination))
        form_parties(examination);
    for (int64_t goes_on = true; goes_on; is_first = false) {
        mail_check(mail, !is_examiner(examination) || plan(examination, is_first));
        if (!replay_run(&examination->results, &examination->stretches, &examination->changes,
                        examination->what_ifs))
            return false;
        examination->standard.lengths_ns = examination->results.lengths_ns.items;
        goes_on = is_examiner(examination) &&
                  mail_check(mail, !is_first || keep_plain_results(examination)) &&
                  parties_judge(&diagnosis->culprits, examination->blame->rank_count,
                                &examination->standard);
        if (!mail_maximum(mail, &goes_on, 1))
            return false;
    }
    return true;
}

static double plain_saving_ns(const struct examination *examination, enum change_kind kind,
                              uint32_t replica)
{
    const double *lengths_ns = examination->plain_ns.items + replica;

    return MAX(*lengths_ns - lengths_ns[kind * examination->standard.replica_count], 0);
}

/* Where most ranks are slow, none leads the median. Returns whether some light ranks have a real
 * share in the work, and so can set the standard in its place. */
static bool find_light_ranks(const struct examination *examination)
{
    const struct diagnosis *diagnosis = examination->diagnosis;
    bool has_peer = false;

    for (size_t i = 0; !diagnosis->culprits.count && i < examination->blame->rank_count; i++) {
        const struct rank_case *rank = &diagnosis->cases[i];
        double deficit_ns = (double)rank->totals.deficit_ns, work_ns = (double)rank->totals.work_ns;
        double least_ns = LEAST_SAVING * examination->plain_ns.items[rank->replica];

        diagnosis->is_light[i] =
            deficit_ns > STEADY_DEFICIT * (double)rank->totals.moved_ns &&
            deficit_ns > MAX(least_ns, NOTABLE_SAVING * work_ns) &&
            plain_saving_ns(examination, CHANGE_EVEN_WORK, rank->replica) > least_ns;
        has_peer |= diagnosis->is_light[i] && work_ns > LEAST_SHARE * (work_ns + deficit_ns);
    }
    return has_peer;
}

static void take_peer(void *context, const struct letter *letter)
{
    struct stretches *stretches = context;

    stretches->ranks[timelines_index_of_rank(stretches->timelines, *(const int32_t *)letter->data)]
        .is_peer = true;
}

static bool compare_with_light_ranks(struct examination *examination)
{
    struct diagnosis *diagnosis = examination->diagnosis;
    struct stretches *stretches = &examination->stretches;
    struct mail *mail = examination->mail;
    int64_t has_peer = is_examiner(examination) && find_light_ranks(examination);

    if (!mail_maximum(mail, &has_peer, 1) || !has_peer)
        return !mail->failed;
    for (size_t i = 0; i < stretches->timelines->run->ranks.count; i++)
        stretches->ranks[i].is_peer = false;
    for (size_t i = 0; is_examiner(examination) && i < examination->blame->rank_count; i++)
        if (diagnosis->is_light[i])
            MAIL_SEND(mail, team_member_of(mail->team, diagnosis->cases[i].rank), 0, int32_t,
                      diagnosis->cases[i].rank);
    mail_deliver(mail, (letter_handler *[]){take_peer}, stretches);
    diagnosis->are_culprits_most = true;
    return stretches_compare(stretches) && find_culprits(examination, false);
}

static bool measure_steady_starvation(struct diagnosis *diagnosis, struct timelines *timelines)
{
    struct period steady = diagnosis->phases.steady;

    for (size_t i = 0; i < timelines->own.count; i++) {
        const struct timeline *timeline = timelines->own.items[i];
        struct segment_cursor cursor = {timeline, 0, 0};
        bool starves = timeline->starvations.count || timeline->spread_starvation.limit_ns;
        double starved_ns = 0;

        for (uint32_t segment = 0; starves && segment < timeline->regions.count; segment++)
            if (timeline->starts.items[segment + 1] > steady.from_ns &&
                timeline->starts.items[segment] < steady.to_ns)
                starved_ns += segment_times_at(&cursor, segment).starved_ns;
        diagnosis->steady_starved_ns = MAX(diagnosis->steady_starved_ns, (int64_t)starved_ns);
    }
    return mail_maximum(timelines->mail, &diagnosis->steady_starved_ns, 1);
}

static bool conclude(struct examination *examination)
{
    struct diagnosis *diagnosis = examination->diagnosis;
    const struct party_standard *standard = &examination->standard;
    const double *lengths_ns = examination->plain_ns.items;

    for (uint32_t i = 0; i < standard->replica_count; i++) {
        if (!ARRAY_PUSH(diagnosis->replica_ns, lengths_ns[i]))
            return false;
        if (lengths_ns[i] > lengths_ns[diagnosis->replica])
            diagnosis->replica = i;
    }
    if (diagnosis->culprits.count) {
        diagnosis->replica = diagnosis->culprits.all->replica;
        diagnosis->saving_ns[CHANGE_MEND] =
            lengths_ns[diagnosis->replica] -
            standard
                ->lengths_ns[standard->all_mended * standard->replica_count + diagnosis->replica];
    }
    for (enum change_kind kind = 0; kind < CHANGE_MEND; kind++)
        diagnosis->saving_ns[kind] = plain_saving_ns(examination, kind, diagnosis->replica);
    return diagnosis->is_made = true;
}

bool diagnosis_make(struct diagnosis *diagnosis, struct timelines *timelines,
                    const struct blame *blame, const struct analysis_options *options)
{
    struct examination examination = {.mail = timelines->mail,
                                      .what_ifs = &options->what_ifs,
                                      .diagnosis = diagnosis,
                                      .blame = blame};

    if (!timelines->count || timelines->end_ns <= timelines->start_ns)
        return true;
    diagnosis->cases = calloc(blame->rank_count + 1, sizeof *diagnosis->cases);
    diagnosis->culprits.of_rank = calloc(blame->rank_count + 1, 1);
    diagnosis->is_light = calloc(blame->rank_count + 1, sizeof(bool));
    mail_check(examination.mail,
               diagnosis->cases && diagnosis->culprits.of_rank && diagnosis->is_light);
    if (stretches_cut(&examination.stretches, timelines) &&
        stretches_compare(&examination.stretches) &&
        phases_find(&diagnosis->phases, &examination.stretches, options->first_iteration,
                    options->last_iteration) &&
        find_culprits(&examination, true) && compare_with_light_ranks(&examination) &&
        measure_steady_starvation(diagnosis, timelines) && is_examiner(&examination))
        mail_check(examination.mail, conclude(&examination));
    stretches_free(&examination.stretches);
    ARRAY_FREE(examination.changes.all);
    ARRAY_FREE(examination.changes.members);
    ARRAY_FREE(examination.results.lengths_ns);
    ARRAY_FREE(examination.plain_ns);
    return mail_all_are_well(examination.mail);
}

void diagnosis_free(struct diagnosis *diagnosis)
{
    ARRAY_FREE(diagnosis->phases.all);
    free(diagnosis->cases);
    free(diagnosis->culprits.of_rank);
    free(diagnosis->is_light);
    ARRAY_FREE(diagnosis->replica_ns);
}
