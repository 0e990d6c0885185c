#include "report/io_report.h"

json_t *with_io(json_t *report, const struct run *run, const struct analysis *analysis)
{
    (void)run, (void)analysis;
    return report;
}

void io_print(const json_t *report)
{
    (void)report;
}
