#include "report/sampled_reasons.h"

#include "report/contrast.h"
#include "trace/json_text/json_values.h"

/* With one finding that has culprits, the samples of the whole run stand for its own. */
static bool name_function(json_t *report, const struct run *run, const struct blame *blame,
                          json_t *finding, bool is_only)
{
    if (is_only)
        return json_object_set(finding, "function",
                               json_object_get(json_object_get(report, "verdict"), "function")) ==
               0;
    enum side *sides = take_sides(blame, json_object_get(finding, "culprit_ranks"));
    struct period period = {integer_at(finding, "from_ns"), integer_at(finding, "to_ns")};
    json_t *samples = sides ? contrast_samples(run, period, sides) : NULL;
    const json_t *function = json_object_get(samples, "function");
    bool is_notable =
        json_is_object(function) &&
        number_at(function, "extra_ns") >
            NOTABLE_REASON * number_at(finding, "saving") * number_at(report, "elapsed_ns");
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

static bool name_functions(json_t *report, const struct run *run, const struct blame *blame)
{
    const json_t *findings = json_object_get(report, "findings");
    size_t count = 0;
    bool has_memory = true;

    for (size_t i = 0; i < json_array_size(findings); i++)
        count += has_culprits(json_array_get(findings, i));
    bool is_only = count == 1 && has_culprits(json_object_get(report, "verdict"));

    for (size_t i = 0; has_memory && i < json_array_size(findings); i++)
        if (has_culprits(json_array_get(findings, i)))
            has_memory = name_function(report, run, blame, json_array_get(findings, i), is_only);
    return has_memory;
}

json_t *with_sampled_reasons(json_t *report, const struct run *run, const struct blame *blame)
{
    enum side *sides =
        take_sides(blame, json_object_get(json_object_get(report, "verdict"), "culprit_ranks"));

    report = with_field(report, "samples",
                        sides ? contrast_samples(run, blame_period(blame), sides) : NULL);
    report = with_reasons(report, blame);
    if (report && !name_functions(report, run, blame))
        report = with_field(report, "verdict", NULL);
    free(sides);
    return report;
}
