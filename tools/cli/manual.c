#include "cli/manual.h"

#include "base/settings.h"
#include "cli/commands.h"
#include "query/topics.h"

#include <stdio.h>
#include <string.h>

/* Prints the first line of `text` so that roff shows, and a reader can paste, exactly that. */
static void print_escaped(const char *text)
{
    static const char *const escapes[] = {
        ['-'] = "\\-",   ['\\'] = "\\e",  ['\''] = "\\(aq", ['"'] = "\\(dq",
        ['`'] = "\\(ga", ['^'] = "\\(ha", ['~'] = "\\(ti"};

    if (*text == '.')
        fputs("\\&", stdout);
    for (const unsigned char *at = (const unsigned char *)text; *at && *at != '\n'; at++) {
        if (*at < COUNT_OF(escapes) && escapes[*at])
            fputs(escapes[*at], stdout);
        else
            putchar(*at);
    }
}

static void print_between(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    print_escaped(text);
    fputs(after, stdout);
}

static void print_entry(const char *term, const char *meaning)
{
    print_between(".TP\n\\fB", term, "\\fR\n");
    print_between("", meaning, "\n");
}

static void print_option(const struct command_option *option)
{
    puts(".TP");
    if (option_letter(option))
        printf("\\fB\\-%c\\fR, ", option_letter(option));
    print_between("\\fB\\-\\-", option->name, "\\fR");
    if (option->value_name)
        print_between(" \\fI", option->value_name, "\\fR");
    print_between("\n", option->help, "\n");
}

static void print_command(const struct command *command)
{
    const struct topic *topic;

    printf(".SS rankweave %s\n", command->name);
    for (const char *line = command->usage; line; line = next_line(line))
        print_between(line == command->usage ? "\\fB" : ".br\n\\fB", line, "\\fR\n");
    for (const char *line = command->description; line; line = next_line(line)) {
        if (strncmp(line, "- ", 2) == 0)
            print_between(".IP \\(bu 2\n", line + 2, "\n");
        else
            print_between(".PP\n", line, "\n");
    }
    if (command->operands == OPERANDS_TOPIC_AND_FILES) {
        puts(".PP\nTopics:");
        for (size_t i = 0; (topic = topic_at(i)); i++)
            print_entry(topic->name, topic->purpose);
        puts(".PP\nOptions:");
    }
    for (const struct command_option *option = command_options(command); option->name; option++)
        if (option->code != OPTION_HELP)
            print_option(option);
    for (size_t i = 0; i < EXAMPLE_LIMIT && command->examples[i].line; i++) {
        print_between(".PP\n", command->examples[i].purpose, ":\n");
        print_between(".RS 4\n", command->examples[i].line, "\n.RE\n");
    }
}

static void print_environment(void)
{
    puts(".SH ENVIRONMENT\n"
         "Each option of \\fBrun\\fR is also a variable; that of a switch takes 1 or 0.\n"
         "A name that is close to one of these gets a warning.");
    for (size_t i = 0; i < setting_count; i++) {
        print_between(".TP\n\\fB", setting_table[i].variable, "\\fR\n");
        print_between("\\-\\-", setting_table[i].option, "\n");
    }
    print_entry("RANKWEAVE_DEBUG_PATH",
                "More folders that hold debug files by build id, with ':' between them.");
    print_entry("NO_COLOR", "Nothing is ever in colour. If this is set and not empty, there is no "
                            "progress bar, and the screen is never cleared.");
    print_entry("TMPDIR", "Holds temporary files, and spools whose own folder is unwritable.");
}

void manual_print(void)
{
    puts(".TH RANKWEAVE 1 \"\" \"rankweave " RANKWEAVE_VERSION "\" \"User Commands\"\n"
         ".nh\n.ad l\n"
         ".SH NAME\nrankweave \\- " PRODUCT_PURPOSE "\n"
         ".SH SYNOPSIS\n\\fBrankweave\\fR \\fICOMMAND\\fR [\\fIARGUMENTS\\fR]\n.br\n"
         "\\fBrankweave \\-\\-help\\fR | \\fB\\-\\-version\\fR\n"
         ".SH DESCRIPTION\n"
         "Results go to stdout, and progress and warnings to stderr.\n"
         "Every command takes \\fB\\-h\\fR and \\fB\\-\\-help\\fR.\n"
         "A value follows its option after a space or \\fB=\\fR, and \\fB\\-\\-\\fR ends the "
         "options.\nOptions cannot be abbreviated.");
    for (const struct command *const *command = commands; *command; command++)
        print_entry((*command)->name, (*command)->purpose);
    puts(".SH COMMANDS");
    for (const struct command *const *command = commands; *command; command++)
        print_command(*command);
    print_environment();
    puts(".SH EXIT STATUS\n"
         "0 for success, 1 for a failure or for input that was partly unreadable, 2 for misuse.\n"
         "\\fBrun\\fR exits as its program does, or with 126 or 127 if it cannot run or find it.\n"
         ".SH SEE ALSO\n\\fBmpirun\\fR(1), \\fBsrun\\fR(1)\n.PP\n"
         "The full manual is in share/doc/rankweave, under the prefix of this installation.");
}
