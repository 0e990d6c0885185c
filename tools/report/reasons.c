#include "report/reasons.h"

#include "base/compiler.h"
#include "base/wording.h"
#include "report/contrast.h"
#include "report/cores.h"
#include "trace/json_text/json_values.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Of the time that the culprits cost the run: less than this is no reason worth giving. */
#define NOTABLE_SHARE 0.25

/* Peers are the other ranks of the culprits' pipeline stages, or if there are none, all others. */
static enum side *take_sides(const struct run *run, const json_t *culprits)
{
    enum side *sides = calloc(run->ranks.count, sizeof *sides);
    const struct run_rank *ranks = run->ranks.items;
    bool has_peer = false;

    for (size_t i = 0; sides && i < json_array_size(culprits); i++)
        sides[run_index_of(run, (int32_t)json_integer_value(json_array_get(culprits, i)))] =
            SIDE_CULPRIT;
    for (size_t culprit = 0; sides && culprit < run->ranks.count; culprit++)
        for (size_t i = 0; sides[culprit] == SIDE_CULPRIT && i < run->ranks.count; i++)
            if (sides[i] == SIDE_NONE &&
                ranks[i].label.coordinate[AXIS_PP] == ranks[culprit].label.coordinate[AXIS_PP]) {
                sides[i] = SIDE_PEER;
                has_peer = true;
            }
    for (size_t i = 0; sides && !has_peer && json_array_size(culprits) && i < run->ranks.count; i++)
        sides[i] = sides[i] ?: SIDE_PEER;
    return sides;
}

/* The mean of a field of the ranks' "cpu" on one side, or NaN. */
static double mean_of(const json_t *ranks, const enum side *sides, enum side side, const char *key)
{
    double sum = 0, count = 0;

    for (size_t i = 0; i < json_array_size(ranks); i++) {
        const json_t *cpu = json_object_get(json_array_get(ranks, i), "cpu");

        if (sides[i] == side && json_is_integer(json_object_get(cpu, key))) {
            sum += number_at(cpu, key);
            count++;
        }
    }
    return count > 0 ? sum / count : NAN;
}

static double lead_in(const json_t *ranks, const enum side *sides, const char *key)
{
    return mean_of(ranks, sides, SIDE_CULPRIT, key) - mean_of(ranks, sides, SIDE_PEER, key);
}

static void say_function(FILE *text, const char *before, const json_t *function)
{
    const char *file = text_at(function, "file"), *slash = strrchr(file, '/');

    fprintf(text, "%s`%.200s`", before, text_at(function, "name"));
    if (*file && integer_at(function, "line"))
        fprintf(text, " (%.100s:%lld)", slash ? slash + 1 : file,
                (long long)integer_at(function, "line"));
}

static void say_samples(FILE *text, const json_t *samples, bool is_plural)
{
    const json_t *function = json_object_get(samples, "function");
    const json_t *caller = json_object_get(samples, "caller");
    const json_t *callee = json_object_get(samples, "callee");

    fprintf(text, ". Samples show that %s %s more than its peers",
            is_plural ? "each spends" : "it spends",
            duration((uint64_t)integer_at(function, "extra_ns")).text);
    say_function(text, " in ", function);
    if (json_is_object(caller))
        say_function(text, ", called from ", caller);
    if (json_is_object(callee))
        say_function(text, ", and mostly in its callee ", callee);
}

static void say_absence(FILE *text, const char *how, double lead_ns, bool is_plural)
{
    fprintf(text, ". %s was not running for %s more than its peers, but %s",
            is_plural ? "Each" : "It", duration((uint64_t)MIN(lead_ns, 0x1p62)).text, how);
}

/* The crowd with the first culprit in it, or else the first. */
static const json_t *crowd_to_name(const json_t *crowds, const json_t *culprits)
{
    for (size_t i = 0; i < json_array_size(crowds); i++) {
        const json_t *ranks = json_object_get(json_array_get(crowds, i), "ranks");

        for (size_t member = 0; member < json_array_size(ranks); member++)
            if (json_equal(json_array_get(ranks, member), json_array_get(culprits, 0)))
                return json_array_get(crowds, i);
    }
    return json_array_get(crowds, 0);
}

static bool say_crowds(FILE *text, const json_t *crowds, const json_t *culprits)
{
    const json_t *crowd = crowd_to_name(crowds, culprits), *list = json_object_get(crowd, "ranks");
    int32_t *ranks = calloc(json_array_size(list), sizeof *ranks);
    int64_t cores = integer_at(crowd, "cores");

    if (!ranks)
        return false;
    for (size_t i = 0; i < json_array_size(list); i++)
        ranks[i] = (int32_t)json_integer_value(json_array_get(list, i));
    fprintf(text, ". R%s share %s (CPU%s %.60s of %.63s)",
            ranks_named(ranks, json_array_size(list)).text + 1,
            cores == 1 ? "one core" : counted((uint64_t)cores, "core").text,
            strpbrk(text_at(crowd, "cpus"), ",-") ? "s" : "", text_at(crowd, "cpus"),
            text_at(crowd, "host"));
    if (json_array_size(crowds) > 1)
        fprintf(text, ", and so do %s of ranks",
                counted(json_array_size(crowds) - 1, "other group").text);
    free(ranks);
    return true;
}

static bool add_to_verdict(json_t *report, const enum side *sides)
{
    json_t *verdict = json_object_get(report, "verdict");
    const json_t *ranks = json_object_get(report, "ranks");
    const json_t *samples = json_object_get(report, "samples");
    const json_t *crowds = json_object_get(report, "shared_cores");
    const json_t *culprits = json_object_get(verdict, "culprit_ranks");
    const json_t *function = json_object_get(samples, "function");
    double notable = NOTABLE_SHARE * number_at(verdict, "saving");
    double elapsed_ns = number_at(report, "elapsed_ns"), notable_ns = notable * elapsed_ns;
    /* On a crowded core, CPU time costs more than its length. */
    double own_ns = elapsed_ns - fmax(mean_of(ranks, sides, SIDE_CULPRIT, "preempted_ns"), 0);
    double preempted_ns = lead_in(ranks, sides, "preempted_ns");
    double blocked_ns = lead_in(ranks, sides, "blocked_ns");
    bool names_function =
        json_is_object(function) && number_at(function, "extra_ns") > notable * own_ns;
    bool is_plural = json_array_size(culprits) > 1;
    char *words = NULL;
    size_t size;
    FILE *text = open_memstream(&words, &size);

    if (!text)
        return false;
    fputs(text_at(verdict, "text"), text);
    if (names_function)
        say_samples(text, samples, is_plural);
    if (MIN(preempted_ns, preempted_ns + blocked_ns) > notable_ns)
        say_absence(text, "waiting for a CPU", preempted_ns, is_plural);
    if (MIN(blocked_ns, preempted_ns + blocked_ns) > notable_ns)
        say_absence(text, "blocked: asleep, or waiting for I/O, a lock or another thread",
                    blocked_ns, is_plural);
    bool said = !json_array_size(crowds) || say_crowds(text, crowds, culprits);
    said = fclose(text) == 0 && said &&
           json_object_set_new(verdict, "text", any_string(words)) == 0 &&
           json_object_set(verdict, "function",
                           names_function ? json_object_get(function, "name") : json_null()) == 0;
    free(words);
    return said;
}

/* With one finding that has culprits, the samples of the whole run stand for its own. */
static bool name_function(json_t *report, const struct run *run, json_t *finding, bool is_only)
{
    if (is_only)
        return json_object_set(finding, "function",
                               json_object_get(json_object_get(report, "verdict"), "function")) ==
               0;
    enum side *sides = take_sides(run, json_object_get(finding, "culprit_ranks"));
    struct period period = {integer_at(finding, "from_ns"), integer_at(finding, "to_ns")};
    json_t *samples = sides ? contrast_samples(run, period, sides) : NULL;
    const json_t *function = json_object_get(samples, "function");
    bool is_notable = json_is_object(function) && number_at(function, "extra_ns") >
                                                      NOTABLE_SHARE * number_at(finding, "saving") *
                                                          number_at(report, "elapsed_ns");
    bool is_named =
        samples && (!is_notable ||
                    json_object_set(finding, "function", json_object_get(function, "name")) == 0);

    json_decref(samples);
    free(sides);
    return is_named;
}

static bool has_culprits(const json_t *finding)
{
    return json_array_size(json_object_get(finding, "culprit_ranks"));
}

static bool name_functions(json_t *report, const struct run *run)
{
    const json_t *findings = json_object_get(report, "findings");
    size_t count = 0;
    bool has_memory = true;

    for (size_t i = 0; i < json_array_size(findings); i++)
        count += has_culprits(json_array_get(findings, i));
    bool is_only = count == 1 && has_culprits(json_object_get(report, "verdict"));

    for (size_t i = 0; has_memory && i < json_array_size(findings); i++)
        if (has_culprits(json_array_get(findings, i)))
            has_memory = name_function(report, run, json_array_get(findings, i), is_only);
    return has_memory;
}

json_t *with_reasons(json_t *report, const struct run *run, const struct blame *blame)
{
    json_t *ranks = json_object_get(report, "ranks");
    enum side *sides =
        take_sides(run, json_object_get(json_object_get(report, "verdict"), "culprit_ranks"));
    bool has_memory = sides;

    for (size_t i = 0; has_memory && i < json_array_size(ranks); i++)
        has_memory = json_object_set_new(
                         json_array_get(ranks, i), "cpu",
                         cores_describe_rank(run->ranks.items[i].process, blame->elapsed_ns)) == 0;
    report = with_field(report, "shared_cores", cores_find_shared(run));
    report = with_field(report, "samples",
                        has_memory ? contrast_samples(run, blame_period(blame), sides) : NULL);
    if (report && !(add_to_verdict(report, sides) && name_functions(report, run)))
        report = with_field(report, "verdict", NULL);
    free(sides);
    return report;
}
