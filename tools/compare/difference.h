/* How two runs differ, or two selections of one run, as the one object from which the text, the
 * JSON and the page are made. docs/comparing.md lists its fields. */
#ifndef RANKWEAVE_COMPARE_DIFFERENCE_H
#define RANKWEAVE_COMPARE_DIFFERENCE_H

#include "compare/summary.h"
#include "query/table.h"

#define TIME_COLUMNS "name a_ns b_ns change_ns change_percent over_limit"
#define REGION_COLUMNS \
    "kind a_ns b_ns change_ns change_percent a_path_ns b_path_ns only_in a_name name"
#define FUNCTION_COLUMNS \
    "a_count b_count a_ns b_ns change_ns change_percent a_total_ns b_total_ns only_in file name"

/* `names` choose among the regions and the functions. NULL when memory runs out. */
MUST_CHECK json_t *difference_make(const struct run_summary sides[2], bool is_of_one_run,
                                   const pattern_list *names);

/* The row of `times` with this name, or NULL. */
json_t *difference_time(const json_t *difference, const char *name);

/* The rest is text. */

void difference_print_times(const json_t *difference);
/* The first `limit` regions and functions. */
void difference_print_places(const json_t *difference, size_t limit);
void difference_print_title(const char *title, const char *table, size_t shown, size_t all);
/* Prints rows through a table that has been started. False when memory runs out. */
MUST_CHECK bool difference_print_table(const json_t *rows, struct table *table);

#endif
