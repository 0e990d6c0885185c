/* Why the job that left some flight recorder dumps is stuck, and on whom. */
#ifndef RANKWEAVE_STATUS_FLIGHT_DIAGNOSIS_H
#define RANKWEAVE_STATUS_FLIGHT_DIAGNOSIS_H

#include "status/diagnosis.h"
#include "status/flight_waits.h"

struct operation_title {
    char text[384];
};

/* "nccl:all_reduce number 7 on default_pg" */
struct operation_title flight_entry_title(const struct flight_dumps *dumps,
                                          const struct flight_entry *entry);

/* False when memory runs out. */
MUST_CHECK bool flight_diagnose(const struct flight_waits *waits, struct diagnosis *diagnosis);

#endif
