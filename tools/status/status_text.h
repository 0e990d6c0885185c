/* Prints a job's status, with one entry for all ranks that are alike. */
#ifndef RANKWEAVE_STATUS_STATUS_TEXT_H
#define RANKWEAVE_STATUS_STATUS_TEXT_H

#include "base/compiler.h"
#include "status/examination.h"

/* False when memory runs out. */
MUST_CHECK bool status_print_text(const struct examination *examination);

#endif
