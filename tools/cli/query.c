/* `rankweave query`: rows about one topic. */
#include "cli/help.h"
#include "cli/input_options.h"
#include "cli/question.h"
#include "input/run_opening.h"
#include "query/topics.h"

#include <string.h>

enum {
    OPTION_FOLDED = FIRST_OWN_OPTION
};

static const struct command_option own_options[] = {
    {"folded", OPTION_FOLDED, NULL, "call paths as the input of flame graph tools"}, {0}};

static const char *take_option(void *context, int option, const char *value)
{
    struct question *question = context;

    if (option != OPTION_FOLDED)
        return question_take_option(question, option, value);
    question->table.is_folded = true;
    return NULL;
}

static void reject_topic(const char *name)
{
    struct suggestion suggestion = {.typed = name, .length = strlen(name)};
    const struct topic *topic;

    for (size_t i = 0; (topic = topic_at(i)); i++)
        suggestion_consider(&suggestion, topic->name);
    reject_unknown(name, "a topic", "", &suggestion, &query_command);
    if (!suggestion.best)
        help_print_topics(stderr);
}

static bool fits_together(const struct topic *topic, const char *name,
                          const struct question *question, int input_count)
{
    const struct filter *filter = &question->filter;

    if (!name) {
        reject_lack(&query_command, "a topic and an input");
        help_print_topics(stderr);
    } else if (!topic) {
        reject_topic(name);
    } else if (!input_count) {
        reject_lack(&query_command, "an input");
    } else if ((filter->only_roots || filter->parents.count) &&
               !(topic->roles & (ROLE_ZONE | ROLE_GPU_ZONE | ROLE_LOCK_WAIT))) {
        notice("--root and --parent are for zones, not for %s", topic->name);
    } else if (question->ignores_shapes && !topic->has_shapes) {
        notice("--no-shapes is for operators, not for %s", topic->name);
    } else if (question->table.is_folded && !topic->is_folded) {
        notice("--folded is for call-paths, not for %s; the topic folded has the samples' stacks",
               topic->name);
    } else {
        return true;
    }
    return false;
}

static bool give_answer(struct answer *answer, struct question *question, char **names, int count)
{
    struct run run;

    answer->ignores_shapes = question->ignores_shapes;
    bool answered = open_run(&run, &question->inputs, names, count, question->layout) &&
                    answer_read(answer, &run, &question->filter);

    if (answered) {
        groups_sort(&answer->groups);
        answered = answer_finish(answer);
        losses_print(&answer->losses, "", notice);
        inputs_name_missing_ranks(&question->inputs);
        answered &= inputs_are_intact(&question->inputs);
    }
    ARRAY_FREE(run.ranks);
    inputs_close(&question->inputs);
    return answered;
}

static int ask(struct question *question, char **words, int count)
{
    const char *name = count ? words[0] : NULL;
    const struct topic *topic = name ? topic_named(name) : NULL;
    struct answer answer = {0};
    int status = EXIT_MISUSE;

    if (topic && topic->folded && question->table.is_folded)
        topic = topic->folded;
    if (question_makes_sense(question) && fits_together(topic, name, question, count - 1) &&
        answer_start(&answer, topic, question->grouping, question->table))
        status = give_answer(&answer, question, words + 1, count - 1) ? EXIT_SUCCESS : EXIT_FAILURE;
    answer_free(&answer);
    return status;
}

static int query(struct words words)
{
    struct question question = {0};
    int status = options_read(&query_command, &words, take_option, &question);

    if (status == KEEP_GOING)
        status = ask(&question, words.items, words.count);
    filter_free(&question.filter);
    return status;
}

const struct command query_command = {
    .name = "query",
    .purpose = "print tables of call sites, zones, frames, messages and more",
    .usage = "rankweave query TOPIC INPUT... [OPTIONS]",
    .description =
        "Prints a table about a run. INPUT is as for 'rankweave merge': traces in JSON, "
        ".pftrace, .rwv or OTF2, folders of them, or the spools of a dead or running job.",
    .operands = OPERANDS_TOPIC_AND_FILES,
    .options = {question_options, own_options, input_options},
    .examples =
        {{"The MPI calls that cost most, and where they are made",
          "rankweave query sites job.rwv --limit 10"},
         {"One zone, on each rank of a pipeline stage",
          "rankweave query zones job.rwv --where pp=1 --by rank --name backward"},
         {"What one step was made of", "rankweave query zones job.rwv --parent step --frame 3"},
         {"Which of PyTorch's operators kept the GPU busy",
          "rankweave query operators job.rwv --limit 20"},
         {"The ten longest MPI calls",
          "rankweave query occurrences job.rwv --category mpi --sort -duration --limit 10"}},
    .run = query};
