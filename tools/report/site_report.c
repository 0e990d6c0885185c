#include "report/site_report.h"

json_t *with_sites(json_t *report, const struct run *run, const struct analysis *analysis)
{
    (void)run, (void)analysis;
    return report;
}

void sites_print(const json_t *report)
{
    (void)report;
}
