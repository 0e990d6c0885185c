/* `rankweave query`: rows about one topic. */
#include "cli/commands.h"
#include "cli/question.h"
#include "cli/run_opening.h"
#include "query/topics.h"

static void print_help(void)
{
    puts("Usage: rankweave query TOPIC INPUT... [OPTIONS]\n\n"
         "Prints a table about a run. INPUT is as for 'rankweave merge': traces in JSON, .pftrace\n"
         "or .rwv, folders of them, or the spools of a dead or running job.\n");
    topics_print(stdout);
    puts("\nOptions:\n" QUESTION_OPTIONS_HELP "\n"
         "Examples:\n"
         "  rankweave query zones job.rwv --where pp=1 --by rank --name backward\n"
         "  rankweave query zones job.rwv --parent step --frame 3\n"
         "  rankweave query occurrences job.rwv --category mpi --sort -duration --limit 10");
}

static bool fits_together(const struct topic *topic, const char *name, const struct filter *filter,
                          int input_count)
{
    if (!topic) {
        if (name)
            notice("'%.200s' is not a topic; see 'rankweave query --help'", name);
        else
            notice("query needs a topic and an input; see 'rankweave query --help'");
        topics_print(stderr);
    } else if (!input_count) {
        notice("query needs an input; see 'rankweave query --help'");
    } else if ((filter->only_roots || filter->parents.count) &&
               !(topic->roles & (ROLE_ZONE | ROLE_GPU_ZONE | ROLE_LOCK_WAIT))) {
        notice("--root and --parent are for zones, not for %s", topic->name);
    } else {
        return true;
    }
    return false;
}

static bool give_answer(struct answer *answer, struct question *question, char **names, int count)
{
    struct run run;
    bool answered = open_run(&run, &question->inputs, names, count, question->layout) &&
                    answer_read(answer, &run, &question->filter);

    if (answered) {
        groups_sort(&answer->groups);
        answered = answer_finish(answer);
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

    if (fits_together(topic, name, &question->filter, count - 1) &&
        answer_start(&answer, topic, question->grouping, question->table))
        status = give_answer(&answer, question, words + 1, count - 1) ? EXIT_SUCCESS : EXIT_FAILURE;
    answer_free(&answer);
    return status;
}

int command_query(int argc, char **argv)
{
    static const struct option options[] = {QUESTION_OPTIONS, {0}};
    struct question question = {0};
    int status =
        question_read(&question, argc, argv,
                      &(struct option_reader){.options = options, .print_help = print_help});

    if (status < 0)
        status = ask(&question, argv + optind, argc - optind);
    filter_free(&question.filter);
    return status;
}
