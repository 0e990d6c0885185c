/* Values that several commands' options take. */
#ifndef RANKWEAVE_CLI_OPTION_VALUES_H
#define RANKWEAVE_CLI_OPTION_VALUES_H

#include "trace/pipeline/selection.h"

/* These return NULL, or what is wrong with the text. */
const char *parse_time(const char *text, int64_t *ns);
const char *parse_end_time(const char *text, int64_t *ns);
const char *parse_ranks(const char *text, struct selection *selection);
const char *layout_problem(const char *text);

/* Reads a number below RANK_LIMIT. Returns the rest, or NULL. */
const char *read_rank(const char *text, int32_t *rank);

#endif
