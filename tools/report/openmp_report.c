#include "report/openmp_report.h"

json_t *with_openmp(json_t *report, const struct run *run, const struct analysis *analysis)
{
    (void)run, (void)analysis;
    return report;
}

void openmp_print(const json_t *report)
{
    (void)report;
}
