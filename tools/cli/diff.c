/* `rankweave diff`: two runs, or two sets of ranks, zone by zone. */
#include "base/numbers.h"
#include "cli/input_options.h"
#include "cli/option_values.h"
#include "cli/question.h"
#include "input/run_opening.h"
#include "query/comparison.h"

#include <string.h>

enum {
    OPTION_A_RANKS = FIRST_OWN_OPTION,
    OPTION_B_RANKS,
    OPTION_OPERATORS,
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

static const struct command_option options[] = {
    {"a-ranks", OPTION_A_RANKS, "LIST", "the ranks of side A, in place of --ranks"},
    {"b-ranks", OPTION_B_RANKS, "LIST", "the ranks of side B, in place of --ranks"},
    {"operators", OPTION_OPERATORS, NULL,
     "compare GPU time by launching operator and input shapes"},
    {"measure", OPTION_MEASURE, "total|self|mean|min|max|stddev|p50|p90|p99",
     "what to compare (total)"},
    {"max-increase", OPTION_MAX_INCREASE, "[PATTERN=]PERCENT",
     "exit with 1 if any zone, or one of this name, grows by more"},
    {"noise", OPTION_NOISE, "TIME", "an increase of up to this much, such as 1ms, breaks no limit"},
    {0}};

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
    case OPTION_OPERATORS:
        diff->comparison.is_of_operators = true;
        return NULL;
    case OPTION_MEASURE:
        return comparison_set_measure(&diff->comparison, value);
    case OPTION_MAX_INCREASE:
        return parse_limit(value, &diff->comparison);
    case OPTION_NOISE:
        return parse_time(value, &diff->comparison.noise_ns);
    case OPTION_A_RANKS:
    case OPTION_B_RANKS:
        return parse_ranks(value, &diff->ranks[option == OPTION_B_RANKS]);
    default:
        return question_take_option(&diff->question, option, value);
    }
}

static bool read_side(struct diff *diff, int side, int input)
{
    struct compared_run run = {&diff->runs[input], diff->question.filter, false};

    FOR_EACH_FILE (&diff->inputs[input].traces, file)
        run.states_world_size |= file->world_size > 0;
    if (diff->ranks[side].ranks.count) {
        run.filter.selection.ranks = diff->ranks[side].ranks;
        diff->comparison.has_own_ranks = true;
    }
    return comparison_read(&diff->comparison, side, run);
}

static bool compare(struct diff *diff, char **names, int count)
{
    bool intact = true;

    for (int i = 0; i < count; i++) {
        diff->inputs[i] = diff->question.inputs;
        if (!open_run(&diff->runs[i], &diff->inputs[i], names + i, 1, diff->question.layout))
            return false;
    }
    if (!read_side(diff, 0, 0) || !read_side(diff, 1, count - 1) ||
        !comparison_finish(&diff->comparison))
        return false;
    losses_print(&diff->comparison.losses[0], "side A: ", notice);
    losses_print(&diff->comparison.losses[1], "side B: ", notice);
    for (int i = 0; i < count; i++) {
        inputs_name_missing_ranks(&diff->inputs[i]);
        intact &= inputs_are_intact(&diff->inputs[i]);
    }
    return comparison_keeps_limits(&diff->comparison) && intact;
}

static int run_diff(struct diff *diff, char **names, int count)
{
    const struct question *question = &diff->question;

    if (!question_makes_sense(question))
        return EXIT_MISUSE;
    if (count != 2 && (count != 1 || !diff->ranks[0].ranks.count || !diff->ranks[1].ranks.count))
        return reject_lack(&diff_command, "two inputs, or one with --a-ranks and --b-ranks");
    if (question->ignores_shapes && !diff->comparison.is_of_operators)
        return reject_lack(&diff_command, "--operators for --no-shapes");
    if (!comparison_start(&diff->comparison, question->grouping, question->table))
        return EXIT_MISUSE;
    diff->comparison.answer.ignores_shapes = question->ignores_shapes;
    return compare(diff, names, count) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int diff_inputs(struct words words)
{
    struct diff diff = {0};
    int status = options_read(&diff_command, &words, take_option, &diff);

    if (status == KEEP_GOING)
        status = run_diff(&diff, words.items, words.count);
    comparison_free(&diff.comparison);
    filter_free(&diff.question.filter);
    for (int side = 0; side < 2; side++) {
        ARRAY_FREE(diff.ranks[side].ranks);
        ARRAY_FREE(diff.runs[side].ranks);
        inputs_close(&diff.inputs[side]);
    }
    return status;
}

const struct command diff_command = {
    .name = "diff",
    .purpose = "compare two runs or two ranks, zone by zone",
    .usage = "rankweave diff A B [OPTIONS]\n"
             "rankweave diff INPUT --a-ranks LIST --b-ranks LIST [OPTIONS]",
    .description = "Compares two runs, or ranks of one, zone by zone, with the largest change "
                   "first. Each input is a trace, a folder of traces, or a folder of spools.",
    .options = {options, question_options, input_options},
    .examples = {{"See what a slow rank spends its time on",
                  "rankweave diff job.rwv --a-ranks 0 --b-ranks 5 --measure self"},
                 {"Fail a CI job that has become slower",
                  "rankweave diff old.rwv new.rwv --max-increase step=5 --noise 2ms"}},
    .run = diff_inputs};
