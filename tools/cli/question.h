/* The options that `query` and `diff` share. */
#ifndef RANKWEAVE_CLI_QUESTION_H
#define RANKWEAVE_CLI_QUESTION_H

#include "cli/inputs.h"
#include "query/groups.h"

struct question {
    struct inputs inputs; /* only its options are set */
    const char *layout;
    struct filter filter;
    unsigned grouping;
    struct table_options table;
};

/* clang-format off */
#define QUESTION_OPTIONS                        \
    {"ranks", required_argument, NULL, 'r'},    \
    {"where", required_argument, NULL, 'w'},    \
    {"thread", required_argument, NULL, 'T'},   \
    {"from", required_argument, NULL, 'f'},     \
    {"to", required_argument, NULL, 't'},       \
    {"frame", required_argument, NULL, 'F'},    \
    {"name", required_argument, NULL, 'n'},     \
    {"category", required_argument, NULL, 'c'}, \
    {"root", no_argument, NULL, 'R'},           \
    {"parent", required_argument, NULL, 'P'},   \
    {"by", required_argument, NULL, 'b'},       \
    {"sort", required_argument, NULL, 's'},     \
    {"limit", required_argument, NULL, 'L'},    \
    {"json", no_argument, NULL, 'j'},           \
    {"csv", no_argument, NULL, 'C'},            \
    {"layout", required_argument, NULL, 'l'},   \
    {"help", no_argument, NULL, 'h'},           \
    INPUT_OPTIONS
/* clang-format on */

#define QUESTION_OPTIONS_HELP                                                              \
    "  --ranks LIST        only these ranks, such as 0,8-15\n"                             \
    "  --where AXIS=N      only ranks with this label, such as pp=1 or pp=1,dp=0-3\n"      \
    "  --thread PATTERN    only threads of this name; * and ? are wildcards\n"             \
    "  --from TIME         only what starts from this time on, such as 90s or 1500ms\n"    \
    "  --to TIME           only what starts before this time\n"                            \
    "  --frame [SERIES:]N  only what starts in this frame of its rank\n"                   \
    "  --name PATTERN      only what has this name\n"                                      \
    "  --category LIST     only these categories, such as mpi or kernel\n"                 \
    "  --root              only zones that lie in no other\n"                              \
    "  --parent PATTERN    only the direct children of this zone\n"                        \
    "  --by LIST           statistics for each rank, host, thread, tp, cp, dp, pp or ep\n" \
    "  --sort COLUMN       in rising order of this column; -COLUMN for falling\n"          \
    "  --limit N           only the first N rows\n"                                        \
    "  --json, --csv       for scripts and spreadsheets; times are integer nanoseconds\n"  \
    "  --layout SPEC       labels the ranks, in place of the inputs' labels\n" INPUT_OPTIONS_HELP

struct option_reader {
    const struct option *options;
    void (*print_help)(void);
    /* Gets the options with a value from FIRST_OWN_OPTION on. Returns NULL, or what is wrong. */
    const char *(*take_own)(void *context, int option, const char *value);
    void *context;
};

enum {
    FIRST_OWN_OPTION = 512
};

/* Returns the exit status, or -1 to go on with the words from `optind`. */
int question_read(struct question *question, int argc, char **argv,
                  const struct option_reader *reader);

#endif
