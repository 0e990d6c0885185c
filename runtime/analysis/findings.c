#include "analysis/findings.h"

#include "analysis/subjects.h"
#include "base/hash.h"
#include "trace/json_text/json_values.h"

#include <stdio.h>
#include <string.h>

/* Of all ranks' time: a run is bound by transfer, or by I/O, if that takes this much. */
#define NOTABLE_BOUND 0.25

struct finder {
    struct findings *findings;
    const struct analysis *analysis;
    const struct blame *blame;
    const struct diagnosis *diagnosis;
    struct rank_account all;
    bool *has; /* by rank index, for choosing a subject */
};

static double ratio(double part, double whole)
{
    return whole > 0 ? MAX(MIN(part / whole, 1), 0) : 0;
}

static double share_of_time(const struct finder *finder, int64_t time_ns)
{
    return ratio((double)time_ns, (double)account_total_ns(&finder->all));
}

double share_saved(const struct analysis *analysis, double saving_ns, uint32_t replica)
{
    return ratio(saving_ns, analysis->diagnosis.replica_ns.items[replica]) *
           blame_judged_share(&analysis->blame);
}

static double share_saved_by(const struct finder *finder, enum change_kind kind)
{
    return share_saved(finder->analysis, finder->diagnosis->saving_ns[kind],
                       finder->diagnosis->replica);
}

double share_waited(const struct analysis *analysis)
{
    struct rank_account all = blame_total(&analysis->blame);
    int64_t waited_ns = all.wait_ns;

    for (size_t i = 0; i < analysis->blame.rank_count; i++)
        waited_ns -=
            analysis->diagnosis.cases[i].serving_ns + analysis->diagnosis.cases[i].apart_ns;
    return ratio((double)waited_ns, (double)account_total_ns(&all));
}

struct text say_saving(const struct analysis *analysis, double saving)
{
    struct text said;

    snprintf(said.text, sizeof said.text, "%s would be %s %.*f%% shorter",
             analysis->diagnosis.replica_ns.count > 1 ? "the replica" : "the run",
             analysis->blame.unjudged_ns ? "at least" : "about", saving < 0.01, 100 * saving);
    return said;
}

struct place {
    char text[800];
};

static struct place say_where(const char *region)
{
    struct place place = {""};

    if (region && region_is_gap(region))
        snprintf(place.text, sizeof place.text, ", %.790s", region);
    else if (region)
        snprintf(place.text, sizeof place.text, ", in `%.120s%s`", region,
                 strlen(region) > 120 ? "..." : "");
    return place;
}

/* Where all ranks together cause the most waiting. */
static const char *costliest_region(const struct blame *blame)
{
    struct map totals = {0};
    const char *costliest = NULL;
    uint64_t most_ns = 0;

    for (size_t i = 0; i < blame->causes.count; i++) {
        const struct cause *cause = &blame->causes.items[i];
        uint64_t *total_ns = map_insert(&totals, hash_add_text(0, cause->region));

        if (total_ns && (*total_ns += (uint64_t)cause->caused_wait_ns) > most_ns) {
            most_ns = *total_ns;
            costliest = cause->region;
        }
    }
    map_free(&totals);
    return costliest;
}

/* It takes over `finding->culprit_ranks`. */
static void add(struct finder *finder, const struct finding *finding)
{
    if (finding->culprit_ranks && ARRAY_PUSH(finder->findings->all, *finding))
        return;
    json_decref(finding->culprit_ranks);
    finder->findings->out_of_memory = true;
}

/* One that has no culprits, and holds for all that was judged. */
static struct finding general(const struct finder *finder, enum finding_kind kind, const char *name,
                              double saving, double weight)
{
    return (struct finding){kind,   name,   json_array(), NULL, blame_period(finder->blame),
                            saving, weight, false,        ""};
}

static double share_caused(const struct finder *finder, const char *region)
{
    int64_t caused_ns = 0;

    for (size_t i = 0; i < finder->blame->causes.count; i++) {
        const struct cause *cause = &finder->blame->causes.items[i];

        caused_ns += finder->has[cause->rank_index] && strcmp(cause->region, region) == 0
                         ? cause->caused_wait_ns
                         : 0;
    }
    return ratio((double)caused_ns, (double)finder->all.wait_ns);
}

static void add_culprits(struct finder *finder, size_t number, size_t region)
{
    const struct party *party = &finder->diagnosis->culprits.all[number];
    const struct remedy *remedy = &party->region_remedies[region];

    for (size_t i = 0; i < finder->blame->rank_count; i++)
        finder->has[i] = finder->diagnosis->culprits.of_rank[i] == number;
    struct subject subject = subject_of(finder->blame, finder->has);
    double saving = share_saved(finder->analysis, remedy->saving_ns, party->replica);
    struct finding finding = {
        FINDING_CULPRITS,
        subject.kind,
        subject.ranks,
        region_name(&finder->analysis->regions, party->regions[region].region),
        left_out_restore(&finder->blame->left_out, party->regions[region].period),
        saving,
        saving,
        remedy->alone == party->remedy.alone,
        ""};
    double share = share_caused(finder, finding.region);
    const char *ending = subject.is_plural ? "" : "s";
    char deed[96];

    if (party->slowdown > 0)
        snprintf(deed, sizeof deed, "take%s %.1f times as long over a task as the other workers",
                 ending, MIN(party->slowdown, 1e9));
    else if (remedy->needs_others)
        snprintf(deed, sizeof deed, "%s slow at the same time as other culprits",
                 subject.is_plural ? "are" : "is");
    else
        snprintf(deed, sizeof deed, "cause%s %.0f%% of all waiting", ending, 100 * share);
    snprintf(finding.text, SENTENCE_SIZE, "%s %s%s; %s %s", subject.text, deed,
             say_where(finding.region).text,
             remedy->needs_others ? "once those are mended, without this" : "without that",
             say_saving(finder->analysis, saving).text);
    add(finder, &finding);
}

static void add_starved(struct finder *finder, double waited)
{
    const struct blame *blame = finder->blame;
    double saving = share_saved_by(finder, CHANGE_OWN_CORES);
    bool tips_balance =
        saving >= LEAST_SAVING && waited >= NOTABLE_WAITING && waited - saving < NOTABLE_WAITING;
    int64_t most_ns = 0, sum_ns = 0, count = 0;

    for (size_t i = 0; i < blame->rank_count; i++)
        most_ns = MAX(most_ns, blame->ranks[i].starved_ns);
    for (size_t i = 0; i < blame->rank_count; i++) {
        finder->has[i] = blame->ranks[i].starved_ns > most_ns / 5;
        sum_ns += finder->has[i] ? blame->ranks[i].starved_ns : 0;
        count += finder->has[i];
    }
    if (!count || (saving < NOTABLE_SAVING && !tips_balance))
        return;
    struct subject subject = subject_of(blame, finder->has);
    struct finding finding = general(finder, FINDING_STARVED, "starved", saving, saving);

    json_decref(subject.ranks);
    snprintf(finding.text, SENTENCE_SIZE,
             "%s lacked a core: %s could have gone on, but had no CPU, for %.0f%% of the time; "
             "with a core for each rank %s",
             subject.text, count > 1 ? "they" : "it",
             100 * ratio((double)sum_ns, (double)count * (double)blame->elapsed_ns),
             say_saving(finder->analysis, saving).text);
    add(finder, &finding);
}

static void add_bounds(struct finder *finder)
{
    const struct rank_account *all = &finder->all;
    int64_t own_ns = all->transfer_ns - all->starved_transfer_ns;
    /* Waiting for a rank that lacks a CPU in its transfer is not the transfer's fault. */
    double caused_ns = (double)finder->blame->caused_by_transfer_ns *
                       ratio((double)own_ns, (double)all->transfer_ns);
    double transfer = share_of_time(finder, own_ns + (int64_t)caused_ns);
    double io = share_of_time(finder, all->io_ns + finder->blame->caused_by_io_ns);

    if (transfer >= NOTABLE_BOUND) {
        double saving = 1 - ratio(finder->diagnosis->ideal_ns, (double)finder->blame->elapsed_ns);
        struct finding finding = general(finder, FINDING_TRANSFER, "transfer", saving, transfer);

        snprintf(finding.text, SENTENCE_SIZE,
                 "the run is bound by transfer: ranks spend %.0f%% of the time in it, and on an "
                 "ideal network "
                 "the run would be about %.0f%% shorter",
                 100 * share_of_time(finder, all->transfer_ns), 100 * saving);
        add(finder, &finding);
    }
    if (io >= NOTABLE_BOUND) {
        struct finding finding =
            general(finder, FINDING_IO, "io", share_saved_by(finder, CHANGE_NO_IO), io);

        snprintf(finding.text, SENTENCE_SIZE,
                 "the run is bound by I/O: ranks spend %.0f%% of the time in calls on files, "
                 "and without that %s",
                 100 * share_of_time(finder, all->io_ns),
                 say_saving(finder->analysis, finding.saving).text);
        add(finder, &finding);
    }
}

static void add_dependency(struct finder *finder, double for_work)
{
    struct finding finding = general(finder, FINDING_DEPENDENCY, "dependency", -1, for_work);
    double waited = 100 * share_of_time(finder, finder->all.wait_ns);
    const struct evidence *evidence = &finder->analysis->evidence;
    int64_t in_chain_ns =
        evidence->states[WAIT_LATE_SENDER].wait_ns + evidence->states[WAIT_LATE_RECEIVER].wait_ns;
    bool has_light = false;

    for (size_t i = 0; i < finder->blame->rank_count; i++)
        has_light |= finder->has[i] = finder->diagnosis->is_light[i];
    finding.region = costliest_region(finder->blame);
    if (has_light) {
        struct subject subject = subject_of(finder->blame, finder->has);

        json_decref(subject.ranks);
        snprintf(finding.text, SENTENCE_SIZE,
                 "%s %s little or no share in the work%s, so ranks wait %.0f%% of the time; with "
                 "the work "
                 "shared out evenly %s",
                 subject.text, subject.is_plural ? "have" : "has", say_where(finding.region).text,
                 waited,
                 say_saving(finder->analysis, share_saved_by(finder, CHANGE_EVEN_WORK)).text);
    } else {
        snprintf(finding.text, SENTENCE_SIZE,
                 "no rank is slower than the rest, but ranks wait %.0f%% of the time for work that "
                 "is done in "
                 "turn%s, mostly%s",
                 waited,
                 3 * in_chain_ns > finder->all.wait_ns ? ", as in the bubble of a pipeline" : "",
                 *say_where(finding.region).text ? say_where(finding.region).text + 1
                                                 : " for no cause that the trace shows");
    }
    add(finder, &finding);
}

/* What is left of the waiting once culprits, transfer, I/O and missing cores are accounted for. */
static void add_other_waiting(struct finder *finder, double waited)
{
    const struct blame *blame = finder->blame;
    double for_work =
        waited - MAX(share_of_time(finder, blame->caused_by_transfer_ns + blame->caused_by_io_ns),
                     share_saved_by(finder, CHANGE_OWN_CORES));
    double saving = share_saved_by(finder, CHANGE_KEEP_PACE) - share_saved_by(finder, CHANGE_MEND);
    bool has_culprits = finder->diagnosis->culprits.count;
    /* On a GPU, ranks meet so often that what they did since tells little. */
    bool is_same_work =
        !blame->is_of_mpi || 2 * share_of_time(finder, blame->caused_by_same_work_ns) > for_work;

    if (for_work < NOTABLE_WAITING)
        return;
    if (!is_same_work ||
        saving < (has_culprits ? NOTABLE_SAVING : MIN(for_work / 2, NOTABLE_SAVING))) {
        if (!has_culprits)
            add_dependency(finder, for_work);
        return;
    }
    struct finding finding = general(finder, FINDING_CHANGING, "changing", saving, saving);

    finding.region = has_culprits ? NULL : costliest_region(blame);
    snprintf(finding.text, SENTENCE_SIZE,
             "%sthe straggler changes from step to step; if all ranks kept pace %s%s%s",
             has_culprits ? "besides, " : "", say_saving(finder->analysis, saving).text,
             finding.region ? ". Most of the waiting is caused" : "",
             say_where(finding.region).text + !!finding.region);
    add(finder, &finding);
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;

    return COMPARE(b->saving, a->saving) ?: COMPARE(a->period.from_ns, b->period.from_ns) ?: strcmp(a->text, b->text);
}

void findings_list(struct findings *findings, const struct analysis *analysis)
{
    struct finder finder = {findings,
                            analysis,
                            &analysis->blame,
                            &analysis->diagnosis,
                            blame_total(&analysis->blame),
                            calloc(analysis->blame.rank_count, sizeof(bool))};
    const struct parties *culprits = &analysis->diagnosis.culprits;
    double waited = share_waited(analysis);

    findings->out_of_memory = !finder.has;
    if (!finder.has)
        return;
    for (size_t i = 0; i < culprits->count; i++)
        for (size_t region = 0; region < culprits->all[i].region_count; region++)
            add_culprits(&finder, i, region);
    add_starved(&finder, waited);
    add_bounds(&finder);
    add_other_waiting(&finder, waited);
    if (findings->all.count)
        qsort(findings->all.items, findings->all.count, sizeof(struct finding), compare_findings);
    free(finder.has);
}

json_t *findings_describe(const struct findings *findings)
{
    json_t *list = findings->out_of_memory ? NULL : json_array();

    for (size_t i = 0; i < findings->all.count; i++) {
        const struct finding *finding = &findings->all.items[i];

        list = with_item(
            list, json_pack("{ss sO so sn sI sI so so}", "kind", finding->kind_name,
                            "culprit_ranks", finding->culprit_ranks, "region",
                            finding->region ? any_string(finding->region) : json_null(), "function",
                            "from_ns", (json_int_t)finding->period.from_ns, "to_ns",
                            (json_int_t)finding->period.to_ns, "saving",
                            fraction_or_null(finding->saving), "text", any_string(finding->text)));
    }
    return list;
}

void findings_free(struct findings *findings)
{
    for (size_t i = 0; i < findings->all.count; i++)
        json_decref(findings->all.items[i].culprit_ranks);
    ARRAY_FREE(findings->all);
}
