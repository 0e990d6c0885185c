#include "verdict/reasons.h"

#include "base/wording.h"
#include "trace/json_text/json_values.h"
#include "verdict/cores.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum side *take_sides(const struct blame *blame, const json_t *culprits)
{
    const struct rank_identity *ranks = blame->identities;
    enum side *sides = calloc(blame->rank_count + 1, sizeof *sides);
    struct map stages = {0};
    bool has_peer = false, has_memory = sides;

    for (size_t i = 0; has_memory && i < json_array_size(culprits); i++) {
        size_t index =
            blame_index_of(blame, (int32_t)json_integer_value(json_array_get(culprits, i)));

        sides[index] = SIDE_CULPRIT;
        has_memory = map_insert(&stages, (uint64_t)ranks[index].label.coordinate[AXIS_PP]);
    }
    for (size_t i = 0; has_memory && i < blame->rank_count; i++)
        if (!sides[i] && map_find(&stages, (uint64_t)ranks[i].label.coordinate[AXIS_PP])) {
            sides[i] = SIDE_PEER;
            has_peer = true;
        }
    for (size_t i = 0; has_memory && !has_peer && stages.count && i < blame->rank_count; i++)
        sides[i] = sides[i] ?: SIDE_PEER;
    map_free(&stages);
    if (has_memory)
        return sides;
    free(sides);
    return NULL;
}

/* The means of one side's times off the CPU, which are NaN if none is known. */
struct absence {
    double preempted_ns, blocked_ns;
};

static struct absence mean_absence(const struct blame *blame, const enum side *sides,
                                   enum side side)
{
    double sums[2] = {0}, counts[2] = {0};

    for (size_t i = 0; i < blame->rank_count; i++) {
        struct cpu_use use = cores_judged_use(blame, i);
        int64_t times_ns[] = {use.preempted_ns, use.blocked_ns};

        for (size_t k = 0; k < COUNT_OF(times_ns) && sides[i] == side; k++) {
            sums[k] += (double)MAX(times_ns[k], 0);
            counts[k] += times_ns[k] >= 0;
        }
    }
    return (struct absence){counts[0] > 0 ? sums[0] / counts[0] : NAN,
                            counts[1] > 0 ? sums[1] / counts[1] : NAN};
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
            is_plural ? "Each slow rank" : "The slow rank",
            duration((uint64_t)MIN(lead_ns, 0x1p62)).text, how);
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

static bool add_to_verdict(json_t *report, const struct blame *blame, const enum side *sides)
{
    json_t *verdict = json_object_get(report, "verdict");
    struct absence own = mean_absence(blame, sides, SIDE_CULPRIT);
    struct absence usual = mean_absence(blame, sides, SIDE_PEER);
    const json_t *samples = json_object_get(report, "samples");
    const json_t *crowds = json_object_get(report, "shared_cores");
    const json_t *culprits = json_object_get(verdict, "culprit_ranks");
    const json_t *function = json_object_get(samples, "function");
    double notable = NOTABLE_REASON * number_at(verdict, "saving");
    double elapsed_ns = (double)blame->elapsed_ns, notable_ns = notable * elapsed_ns;
    /* On a crowded core, CPU time costs more than its length. */
    double own_ns = elapsed_ns - fmax(own.preempted_ns, 0);
    double preempted_ns = own.preempted_ns - usual.preempted_ns;
    double blocked_ns = own.blocked_ns - usual.blocked_ns;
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

json_t *with_reasons(json_t *report, const struct blame *blame)
{
    enum side *sides =
        take_sides(blame, json_object_get(json_object_get(report, "verdict"), "culprit_ranks"));

    report = with_field(report, "shared_cores", sides ? cores_find_shared(blame) : NULL);
    if (report && sides && !add_to_verdict(report, blame, sides))
        report = with_field(report, "verdict", NULL);
    free(sides);
    return report;
}
