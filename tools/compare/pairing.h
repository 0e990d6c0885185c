/* Finds the same region or function in several runs, although lines and addresses have moved. */
#ifndef RANKWEAVE_COMPARE_PAIRING_H
#define RANKWEAVE_COMPARE_PAIRING_H

#include "base/compiler.h"

#include <jansson.h>
#include <stdbool.h>

/* `lists` has, for each run, the regions or the functions of its summary. The result has a list for
 * each thing, with its row in each run, or null. Rows that cannot be told apart are added up.
 * `is_one_build` says that nothing has moved. NULL when memory runs out. */
MUST_CHECK json_t *pair_rows(const json_t *lists, bool is_one_build);

/* The thing's row in the last run that has it. */
const json_t *latest_row(const json_t *rows);

/* Takes the rows over, and gives them in falling order of their weights. Ties keep their order. */
MUST_CHECK json_t *heaviest_first(json_t *rows, double (*weight_of)(const json_t *row));

#endif
