#include "report/gates.h"

#include "base/notice.h"
#include "report/report.h"
#include "trace/json_text/json_values.h"

#include <math.h>
#include <string.h>

struct gate {
    const char *option, *subject;
    double most;
    double least_percent, most_percent; /* what the run is known to lie between */
};

static bool is_kept(struct gate gate)
{
    if (gate.most < 0 || gate.most_percent <= gate.most)
        return true;
    if (gate.least_percent > gate.most)
        notice("%s %.1f%%, more than --%s %g", gate.subject, gate.least_percent, gate.option,
               gate.most);
    else
        notice("--%s %g fails, since it could not be measured; the verdict says why", gate.option,
               gate.most);
    return false;
}

bool gates_are_kept(const json_t *report, struct gates gates)
{
    const json_t *verdict = json_object_get(report, "verdict");
    bool is_known =
        strcmp(text_at(verdict, "kind"), "unknown") != 0 || integer_at(report, "world_size") == 1;
    double all_ns = (double)MAX(report_total_ns(report), 1);
    double waiting = 100 * number_at(report, "wait_ns") / all_ns;
    double unmatched = 100 * number_at(report, "unmatched_ns") / all_ns;
    double saving = 100 * number_at(verdict, "saving");
    const json_t *findings = json_object_get(report, "findings");

    /* Stragglers cost what they do, even where something else costs more and is the verdict. */
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);

        if (json_array_size(json_object_get(finding, "culprit_ranks")) ||
            strcmp(text_at(finding, "kind"), "changing") == 0)
            saving = MAX(saving, 100 * number_at(finding, "saving"));
    }
    bool waits_little = is_kept((struct gate){"max-wait", "ranks wait", gates.most_wait, waiting,
                                              is_known ? waiting + unmatched : INFINITY});

    return is_kept((struct gate){"max-saving", "stragglers cost", gates.most_saving, saving,
                                 is_known ? saving : INFINITY}) &&
           waits_little;
}
