#include "verdict/unseen_threads.h"

#include "base/wording.h"
#include "trace/json_text/json_values.h"
#include "verdict/verdict.h"

#include <stdio.h>
#include <string.h>

struct unseen {
    ARRAY(int32_t) ranks;
    int64_t running_ns;
    bool has_openmp, was_traced;
};

static json_t *describe(const struct unseen *unseen)
{
    const char *verb = unseen->ranks.count > 1 ? "have" : "has";
    struct text subject = ranks_named(unseen->ranks.items, unseen->ranks.count);
    json_t *ranks = json_array();
    char text[512];

    for (size_t i = 0; i < unseen->ranks.count; i++)
        ranks = with_item(ranks, json_integer(unseen->ranks.items[i]));
    if (unseen->has_openmp)
        snprintf(text, sizeof text,
                 "%s %s an OpenMP runtime, and threads that the trace does not follow; 'rankweave "
                 "run --openmp' shows whether they are idle",
                 subject.text, verb);
    else
        snprintf(text, sizeof text,
                 "%s %s busy threads that the trace does not show (%s on a CPU)%s; 'rankweave run "
                 "--sample 1000' shows what they do",
                 subject.text, verb, duration((uint64_t)unseen->running_ns).text,
                 unseen->was_traced ? ", and --openmp saw no parallel region there" : "");
    return json_pack("{so sI ss ss}", "ranks", ranks, "running_ns", (json_int_t)unseen->running_ns,
                     "option", unseen->has_openmp ? "--openmp" : "--sample", "text", text);
}

static json_t *unseen_threads_of(const struct blame *blame)
{
    struct unseen unseen = {0};
    bool has_memory = true;

    for (size_t i = 0; has_memory && i < blame->rank_count; i++) {
        const struct thread_use *use = &blame->identities[i].threads;

        if (!use->are_unseen)
            continue;
        has_memory = ARRAY_PUSH(unseen.ranks, blame->identities[i].rank);
        unseen.running_ns += MIN(use->others_running_ns, INT64_MAX - unseen.running_ns);
        unseen.has_openmp |= use->has_untraced_openmp;
        unseen.was_traced |= use->has_traced_openmp;
    }
    json_t *described = !has_memory ? NULL : unseen.ranks.count ? describe(&unseen) : json_null();
    ARRAY_FREE(unseen.ranks);
    return described;
}

json_t *with_unseen_threads(json_t *report, const struct blame *blame)
{
    report = with_field(report, "unseen_threads", unseen_threads_of(blame));
    const json_t *unseen = json_object_get(report, "unseen_threads");
    json_t *verdict = json_object_get(report, "verdict");
    json_t *efficiency = json_object_get(report, "efficiency");
    bool says_balanced =
        verdict_is(verdict, "balanced") && !json_is_object(json_object_get(report, "openmp"));

    if (!json_is_object(unseen) ||
        (verdict_reword(verdict, says_balanced ? "between its ranks, " : "",
                        text_at(verdict, "text"), "", text_at(unseen, "text")) &&
         json_object_set_new(verdict, "is_partial", json_true()) == 0 &&
         (!json_is_object(efficiency) ||
          json_object_set_new(efficiency, "parallel", json_null()) == 0)))
        return report;
    return with_field(report, "verdict", NULL);
}
