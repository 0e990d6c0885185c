#include "cli/help.h"

#include "cli/options.h"
#include "query/topics.h"

#include <string.h>

enum {
    WIDTH = 80,
    COMMAND_COLUMN = 12,
    OPTION_COLUMN = 24
};

/* Prints the first line of `text`, broken at spaces, from column `indent` on and after `head`. */
static void print_wrapped(FILE *stream, const char *head, int indent, const char *text)
{
    int column = fprintf(stream, "%s", head);

    while (*text && *text != '\n') {
        int length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + length > WIDTH) {
            fputc('\n', stream);
            column = 0;
        }
        column +=
            fprintf(stream, "%*s%.*s", column > indent ? 1 : indent - column, "", length, text);
        text += length + (text[length] == ' ');
    }
    fputc('\n', stream);
}

static void print_entry(FILE *stream, const char *term, int column, const char *meaning)
{
    char head[2 * WIDTH];
    bool fits = snprintf(head, sizeof head, "  %s", term) + 2 <= column;

    if (!fits)
        fprintf(stream, "%s\n", head);
    print_wrapped(stream, fits ? head : "", column, meaning);
}

void help_print_overview(FILE *stream)
{
    fputs("Usage: rankweave COMMAND [ARGUMENTS]\n"
          "       rankweave --version\n\n"
          "rankweave " PRODUCT_PURPOSE ".\n\n"
          "Commands:\n",
          stream);
    for (const struct command *const *command = commands; *command; command++)
        print_entry(stream, (*command)->name, COMMAND_COLUMN, (*command)->purpose);
    fputs("\nExamples:\n"
          "  mpirun -n 4 rankweave run -o job.json.gz -- ./solver\n"
          "  rankweave report job.json.gz\n\n"
          "'rankweave help COMMAND' and 'man rankweave' say more.\n",
          stream);
}

void help_print_topics(FILE *stream)
{
    const struct topic *topic;

    fputs("Topics:\n", stream);
    for (size_t i = 0; (topic = topic_at(i)); i++)
        print_entry(stream, topic->name, OPTION_COLUMN, topic->purpose);
}

static void print_options(const struct command *command)
{
    puts("\nOptions:");
    for (const struct command_option *option = command_options(command); option->name; option++) {
        char term[2 * WIDTH], letter[] = {'-', option_letter(option), ',', ' ', '\0'};
        snprintf(term, sizeof term, "%s--%s%s%s", letter[1] ? letter : "", option->name,
                 option->value_name ? " " : "", option->value_name ? option->value_name : "");
        print_entry(stdout, term, OPTION_COLUMN, option->help);
    }
}

void help_print_command(const struct command *command)
{
    for (const char *line = command->usage; line; line = next_line(line))
        printf("%-7s%.*s\n", line == command->usage ? "Usage:" : "", (int)strcspn(line, "\n"),
               line);
    for (const char *line = command->description; line; line = next_line(line)) {
        if (strncmp(line, "- ", 2) == 0) {
            print_wrapped(stdout, "  -", 4, line + 2);
        } else {
            putchar('\n');
            print_wrapped(stdout, "", 0, line);
        }
    }
    if (command->operands == OPERANDS_TOPIC_AND_FILES) {
        putchar('\n');
        help_print_topics(stdout);
    }
    print_options(command);
    puts("\nExamples:");
    for (size_t i = 0; i < EXAMPLE_LIMIT && command->examples[i].line; i++)
        printf("  # %s\n  %s\n", command->examples[i].purpose, command->examples[i].line);
}

static int help(struct words words)
{
    int status = options_read(&help_command, &words, NULL, NULL);

    if (status != KEEP_GOING)
        return status;
    if (words.count > 1)
        return reject_lack(&help_command, "at most one command");
    if (words.count && !command_named(words.items[0]))
        return reject_command(words.items[0]);
    if (words.count)
        help_print_command(command_named(words.items[0]));
    else
        help_print_overview(stdout);
    return EXIT_SUCCESS;
}

const struct command help_command = {
    .name = "help",
    .purpose = "describe a command, with examples",
    .usage = "rankweave help [COMMAND]",
    .description = "Lists the commands, or describes one.",
    .operands = OPERANDS_COMMAND,
    .examples = {{"The same as 'rankweave merge --help'", "rankweave help merge"}},
    .run = help};
