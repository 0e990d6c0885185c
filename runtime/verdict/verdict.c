#include "verdict/verdict.h"

#include "analysis/doubts.h"
#include "analysis/subjects.h"
#include "trace/json_text/json_values.h"

#include <ctype.h>
#include <stdio.h>

enum {
    FINDINGS_SAID = 2
};

struct verdict {
    const struct analysis *analysis;
    const struct findings *findings;
    FILE *text;
    const char *kind;
    json_t *culprit_ranks;
    const char *region;
    double share, saving, rebalanced_saving; /* negative if there is none */
};

static double share_saved_by(const struct analysis *analysis, enum change_kind kind)
{
    return share_saved(analysis, analysis->diagnosis.saving_ns[kind], analysis->diagnosis.replica);
}

/* Ranks may crowd the cores only while they set up, as when each imports a large library. */
static bool culprits_rule_steady_loop(const struct diagnosis *diagnosis)
{
    struct period steady = diagnosis->phases.steady;
    double saving_ns = diagnosis->saving_ns[CHANGE_MEND];

    return diagnosis->culprits.all->is_in_steady_loop &&
           saving_ns >= NOTABLE_SAVING * (double)(steady.to_ns - steady.from_ns) &&
           saving_ns > (double)diagnosis->steady_starved_ns;
}

/* Even if all time without a CPU lay in calls on files, enough of theirs would be left. */
static bool io_outweighs_cores(const struct finding *io, const struct finding *starved)
{
    return !starved || io->saving - starved->saving >= (1 - starved->saving) / 2;
}

/* Where all ranks queue for a file system, the one that it serves last is not to blame. */
static bool io_outweighs_culprits(const struct analysis *analysis, const struct findings *findings,
                                  const struct finding *io)
{
    bool has_culprits = false;

    for (size_t i = 0; i < findings->all.count; i++) {
        const struct finding *finding = &findings->all.items[i];

        if (finding->kind != FINDING_CULPRITS)
            continue;
        if (!string_table_find(&analysis->regions.names, REGION_OWN_IO, finding->region))
            return false;
        has_culprits = true;
    }
    return !has_culprits || io->saving > 2 * share_saved_by(analysis, CHANGE_MEND);
}

/* Culprits are what users ask about, so they come before other causes that cost more. But where
 * missing cores cost more, any other figure is the crowded machine's as much as the program's. */
static const struct finding *choose(const struct analysis *analysis,
                                    const struct findings *findings)
{
    const struct finding *culprits = NULL, *starved = NULL, *heaviest = NULL;

    for (size_t i = 0; i < findings->all.count; i++) {
        const struct finding *finding = &findings->all.items[i];

        if (finding->kind == FINDING_CULPRITS)
            culprits = culprits ?: finding;
        else if (!heaviest || finding->weight > heaviest->weight)
            heaviest = finding;
        starved = finding->kind == FINDING_STARVED ? finding : starved;
    }
    double saving = culprits ? share_saved_by(analysis, CHANGE_MEND) : 0;

    if (heaviest && heaviest->kind == FINDING_IO && io_outweighs_cores(heaviest, starved) &&
        io_outweighs_culprits(analysis, findings, heaviest))
        return heaviest;
    if (starved && starved->weight > saving && starved->weight > heaviest->weight / 2)
        return culprits && culprits_rule_steady_loop(&analysis->diagnosis) ? culprits : starved;
    return culprits && (!heaviest || saving >= MIN(NOTABLE_SAVING, heaviest->weight)) ? culprits
                                                                                      : heaviest;
}

static void add_sentence(const struct verdict *verdict, const char *text)
{
    fprintf(verdict->text, ". %c%s", toupper((unsigned char)*text), text + 1);
}

/* The culprits are most ranks, so their extra work would rather move than vanish. */
static void say_underloaded(const struct verdict *verdict, const struct subject *culprits)
{
    const struct analysis *analysis = verdict->analysis;
    const struct diagnosis *diagnosis = &analysis->diagnosis;
    struct subject light = subject_of(&analysis->blame, diagnosis->is_light);
    double work_ns[2] = {0}, count[2] = {0};

    for (size_t i = 0; i < analysis->blame.rank_count; i++)
        if (diagnosis->is_light[i] || diagnosis->culprits.of_rank[i] != NO_PARTY) {
            work_ns[diagnosis->is_light[i]] += (double)diagnosis->cases[i].totals.work_ns;
            count[diagnosis->is_light[i]]++;
        }
    fprintf(verdict->text,
            "%s %s underloaded: %s %s %.1f times as much work. With the work shared out evenly %s",
            light.text, light.is_plural ? "are" : "is", culprits->text,
            culprits->is_plural ? "have" : "has",
            work_ns[0] / MAX(count[0], 1) / MAX(work_ns[1] / count[1], 1),
            say_saving(analysis, verdict->rebalanced_saving).text);
    json_decref(light.ranks);
}

static void say_culprits(const struct verdict *verdict, const struct subject *subject,
                         const struct finding *first)
{
    const struct parties *culprits = &verdict->analysis->diagnosis.culprits;
    bool is_alone = culprits->count == 1 && first->is_whole_party;

    if (is_alone)
        fputs(first->text, verdict->text);
    else
        fprintf(verdict->text, "%s hold%s the run up; without %s extra work %s", subject->text,
                subject->is_plural ? "" : "s", subject->is_plural ? "their" : "its",
                say_saving(verdict->analysis, verdict->saving).text);
    /* A farm shares its work out by itself. */
    if (culprits->all->slowdown <= 0 && verdict->rebalanced_saving >= 0.005)
        fprintf(verdict->text, ", or %.0f%% if all work were shared out evenly",
                100 * verdict->rebalanced_saving);
    for (size_t i = 0, said = 0;
         !is_alone && i < verdict->findings->all.count && said < FINDINGS_SAID; i++)
        if (verdict->findings->all.items[i].kind == FINDING_CULPRITS) {
            add_sentence(verdict, verdict->findings->all.items[i].text);
            said++;
        }
}

static void accuse(struct verdict *verdict, const struct finding *first)
{
    const struct analysis *analysis = verdict->analysis;
    const struct blame *blame = &analysis->blame;
    bool *has = calloc(blame->rank_count, sizeof *has);
    int64_t caused_ns = 0;

    json_decref(verdict->culprit_ranks);
    verdict->culprit_ranks = NULL;
    if (!has)
        return;
    for (size_t i = 0; i < blame->rank_count; i++) {
        has[i] = analysis->diagnosis.culprits.of_rank[i] != NO_PARTY;
        caused_ns += has[i] ? blame->ranks[i].caused_wait_ns : 0;
    }
    struct subject subject = subject_of(blame, has);

    verdict->kind = subject.kind;
    verdict->culprit_ranks = subject.ranks;
    verdict->share = MIN((double)caused_ns / (double)MAX(blame_total(blame).wait_ns, 1), 1);
    verdict->saving = share_saved_by(analysis, CHANGE_MEND);
    if (analysis->diagnosis.are_culprits_most)
        say_underloaded(verdict, &subject);
    else
        say_culprits(verdict, &subject, first);
    free(has);
}

static void say_balanced(const struct verdict *verdict)
{
    const struct analysis *analysis = verdict->analysis;
    struct rank_account all = blame_total(&analysis->blame);
    double all_ns = (double)MAX(account_total_ns(&all), 1), serving_ns = 0, apart_ns = 0;

    for (size_t i = 0; i < analysis->blame.rank_count; i++) {
        serving_ns += (double)analysis->diagnosis.cases[i].serving_ns;
        apart_ns += (double)analysis->diagnosis.cases[i].apart_ns;
    }
    fprintf(verdict->text,
            "%s balanced: ranks wait %.0f%% of the time, and none holds the others up",
            analysis->diagnosis.replica_ns.count > 1 ? "each replica is" : "the run is",
            100 * (double)all.wait_ns / all_ns);
    if (serving_ns >= all_ns / 100)
        fprintf(verdict->text, ". %.0f%% of the time is a farm's master waiting for requests",
                100 * serving_ns / all_ns);
    if (apart_ns >= all_ns / 100)
        fprintf(verdict->text,
                ". %.0f%% of the time is replicas waiting for each other, to start or to end",
                100 * apart_ns / all_ns);
    if ((double)analysis->blame.caused_by_transfer_ns >= all_ns / 20)
        fprintf(verdict->text, ". %.0f%% of the time is waiting for ranks that are in transfer",
                100 * (double)analysis->blame.caused_by_transfer_ns / all_ns);
}

static void say_replicas(const struct verdict *verdict)
{
    const struct diagnosis *diagnosis = &verdict->analysis->diagnosis;
    double least_ns = diagnosis->replica_ns.items[diagnosis->replica], most_ns = 0;
    size_t count = 0;

    for (size_t i = 0; i < diagnosis->replica_ns.count; i++) {
        double length_ns = diagnosis->replica_ns.items[i];

        count += length_ns > 0;
        least_ns = length_ns > 0 ? MIN(least_ns, length_ns) : least_ns;
        most_ns = MAX(most_ns, length_ns);
    }
    if (count > 1)
        fprintf(verdict->text,
                ". The run has %zu independent replicas, which take from %s to %s, and each is "
                "judged by itself",
                count, duration((uint64_t)least_ns).text, duration((uint64_t)most_ns).text);
}

/* Returns the reason why there is no verdict, or NULL. */
static const char *judge(struct verdict *verdict)
{
    const struct analysis *analysis = verdict->analysis;
    const struct finding *first = choose(analysis, verdict->findings);
    const char *doubt = doubt_about_finding(analysis, first);

    if (doubt)
        return doubt;
    verdict->kind = first ? first->kind_name : "balanced";
    verdict->region = first ? first->region : NULL;
    verdict->rebalanced_saving = share_saved_by(analysis, CHANGE_EVEN_WORK);
    if (!first)
        say_balanced(verdict);
    else if (first->kind == FINDING_CULPRITS)
        accuse(verdict, first);
    else
        fputs(first->text, verdict->text);
    if (first && (first->kind == FINDING_CHANGING || first->kind == FINDING_STARVED))
        verdict->saving = first->saving;
    for (size_t i = 0; i < verdict->findings->all.count; i++) {
        const struct finding *other = &verdict->findings->all.items[i];

        if (other != first && other->kind == FINDING_STARVED)
            add_sentence(verdict, other->text);
    }
    say_replicas(verdict);
    return NULL;
}

json_t *verdict_of(const struct analysis *analysis)
{
    struct findings findings = {0};
    char *words = NULL;
    size_t size;
    struct verdict verdict = {analysis,  &findings,    open_memstream(&words, &size),
                              "unknown", json_array(), NULL,
                              -1,        -1,           -1};
    const char *doubt = doubt_about_run(analysis);

    if (verdict.text && !doubt) {
        findings_list(&findings, analysis);
        doubt = judge(&verdict);
    }
    if (doubt)
        findings_free(&findings);
    bool is_said = verdict.text && fclose(verdict.text) == 0;
    json_t *both = json_pack(
        "{s{ss so so so so so so} so}", "verdict", "kind", verdict.kind, "culprit_ranks",
        verdict.culprit_ranks, "region", verdict.region ? any_string(verdict.region) : json_null(),
        "text", is_said ? any_string(doubt ?: words) : NULL, "share",
        fraction_or_null(verdict.share), "saving", fraction_or_null(verdict.saving),
        "rebalanced_saving", fraction_or_null(verdict.rebalanced_saving), "findings",
        findings_describe(&findings));

    findings_free(&findings);
    free(words);
    return both;
}

bool verdict_reword(json_t *verdict, const char *opening, const char *first, const char *joint,
                    const char *second)
{
    char *text;

    if (asprintf(&text, "%s%s. %s%s", opening, first, joint, second) < 0)
        return false;
    char *sentence = text + strlen(opening) + strlen(first) + 2;
    *sentence = (char)toupper((unsigned char)*sentence);
    bool is_set = json_object_set_new(verdict, "text", any_string(text)) == 0;
    free(text);
    return is_set;
}

bool verdict_is(const json_t *verdict, const char *kind)
{
    return strcmp(text_at(verdict, "kind"), kind) == 0;
}
