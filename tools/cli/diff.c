/* `rankweave diff`: two runs, or two sets of ranks, zone by zone. */
#include "base/numbers.h"
#include "cli/commands.h"
#include "cli/option_values.h"
#include "cli/question.h"
#include "cli/run_opening.h"
#include "query/comparison.h"

#include <stdio.h>
#include <string.h>

enum {
    OPTION_A_RANKS = FIRST_OWN_OPTION,
    OPTION_B_RANKS,
    OPTION_MEASURE,
    OPTION_MAX_INCREASE,
    OPTION_NOISE
};

struct diff {
    struct question question;
    struct comparison comparison;
    struct selection ranks[2];
    struct inputs inputs[2];
    struct run runs[2];
};

static void print_help(void)
{
    puts(
        "Usage: rankweave diff A B [OPTIONS]\n"
        "       rankweave diff INPUT --a-ranks LIST --b-ranks LIST [OPTIONS]\n\n"
        "Compares two runs, or ranks of one, zone by zone, with the largest change first. Each\n"
        "input is a trace, a folder of traces, or a folder of spools.\n\n"
        "  --a-ranks LIST      the ranks of side A, in place of --ranks\n"
        "  --b-ranks LIST      the same for side B\n"
        "  --measure WHAT      total (the default), self, mean, min, max, stddev, p50, p90 or p99\n"
        "  --max-increase [PATTERN=]PERCENT\n"
        "                      exit with 1 if any zone, or one of this name, grows by more\n"
        "  --noise TIME        an increase of up to this much, such as 1ms, breaks no "
        "limit\n" QUESTION_OPTIONS_HELP "\n"
        "Examples:\n"
        "  rankweave diff job.rwv --a-ranks 0 --b-ranks 5 --measure self\n"
        "  rankweave diff old.rwv new.rwv --max-increase 20 --max-increase step=5 --noise 2ms");
}

static const char *parse_limit(const char *text, struct comparison *comparison)
{
    const char *equals = strrchr(text, '=');
    struct increase_limit limit = {0};
    const char *rest = read_decimal(equals ? equals + 1 : text, &limit.percent);

    if (!rest || rest[*rest == '%'] || equals == text)
        return "use a percentage, alone or after a zone's name, such as 10 or step=2.5";
    if (!ARRAY_RESERVE(comparison->limits, comparison->limits.count + 1) ||
        (equals && !(limit.pattern = strndup(text, (size_t)(equals - text)))))
        return OUT_OF_MEMORY;
    comparison->limits.items[comparison->limits.count++] = limit;
    return NULL;
}

static const char *take_option(void *context, int option, const char *value)
{
    struct diff *diff = context;

    switch (option) {
    case OPTION_MEASURE:
        return comparison_set_measure(&diff->comparison, value);
    case OPTION_MAX_INCREASE:
        return parse_limit(value, &diff->comparison);
    case OPTION_NOISE:
        return parse_time(value, &diff->comparison.noise_ns);
    default:
        return parse_ranks(value, &diff->ranks[option == OPTION_B_RANKS]);
    }
}

static bool read_side(struct diff *diff, int side, const struct run *run)
{
    struct filter filter = diff->question.filter;

    if (diff->ranks[side].ranks.count)
        filter.selection.ranks = diff->ranks[side].ranks;
    diff->comparison.side = side;
    return answer_read(&diff->comparison.answer, run, &filter);
}

static bool compare(struct diff *diff, char **names, int count)
{
    bool intact = true;

    for (int i = 0; i < count; i++) {
        diff->inputs[i] = diff->question.inputs;
        if (!open_run(&diff->runs[i], &diff->inputs[i], names + i, 1, diff->question.layout))
            return false;
    }
    if (!read_side(diff, 0, &diff->runs[0]) || !read_side(diff, 1, &diff->runs[count - 1]) ||
        !comparison_finish(&diff->comparison))
        return false;
    for (int i = 0; i < count; i++) {
        inputs_name_missing_ranks(&diff->inputs[i]);
        intact &= inputs_are_intact(&diff->inputs[i]);
    }
    return intact && !diff->comparison.breaches;
}

static int run_diff(struct diff *diff, char **names, int count)
{
    const struct question *question = &diff->question;

    if (count != 2 && (count != 1 || !diff->ranks[0].ranks.count || !diff->ranks[1].ranks.count)) {
        notice("diff needs two inputs, or one with --a-ranks and --b-ranks; see 'rankweave diff "
               "--help'");
        return EXIT_MISUSE;
    }
    if (!comparison_start(&diff->comparison, question->grouping, question->table))
        return EXIT_MISUSE;
    return compare(diff, names, count) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int command_diff(int argc, char **argv)
{
    static const struct option options[] = {
        {"a-ranks", required_argument, NULL, OPTION_A_RANKS},
        {"b-ranks", required_argument, NULL, OPTION_B_RANKS},
        {"measure", required_argument, NULL, OPTION_MEASURE},
        {"max-increase", required_argument, NULL, OPTION_MAX_INCREASE},
        {"noise", required_argument, NULL, OPTION_NOISE},
        QUESTION_OPTIONS,
        {0}};
    struct diff diff = {0};
    int status = question_read(&diff.question, argc, argv,
                               &(struct option_reader){options, print_help, take_option, &diff});

    if (status < 0)
        status = run_diff(&diff, argv + optind, argc - optind);
    comparison_free(&diff.comparison);
    filter_free(&diff.question.filter);
    for (int side = 0; side < 2; side++) {
        ARRAY_FREE(diff.ranks[side].ranks);
        ARRAY_FREE(diff.runs[side].ranks);
        inputs_close(&diff.inputs[side]);
    }
    return status;
}
