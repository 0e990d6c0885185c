#include "cli/options.h"

#include "base/notice.h"
#include "cli/help.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int reject_lack(const struct command *command, const char *what)
{
    notice("%s needs %s; see 'rankweave %s --help'", command->name, what, command->name);
    return EXIT_MISUSE;
}

int reject_unknown(const char *word, const char *kind, const char *dashes,
                   const struct suggestion *suggestion, const struct command *command)
{
    if (suggestion->best)
        notice("'%.200s' is not %s; did you mean '%s%s'?", word, kind, dashes, suggestion->best);
    else
        notice("'%.200s' is not %s; see 'rankweave %s%s--help'", word, kind,
               command ? command->name : "", command ? " " : "");
    return EXIT_MISUSE;
}

int reject_command(const char *name)
{
    struct suggestion suggestion = {.typed = name, .length = strlen(name)};

    for (const struct command *const *command = commands; *command; command++)
        suggestion_consider(&suggestion, (*command)->name);
    suggestion_consider(&suggestion, "--version");
    return reject_unknown(name, "a command", "", &suggestion, NULL);
}

static int reject_option(const struct command *command, const char *word)
{
    const char *name = word + strspn(word, "-");
    struct suggestion suggestion = {.typed = name, .length = strcspn(name, "=")};
    char kind[64];

    for (const struct command_option *option = command_options(command); option->name; option++)
        suggestion_consider(&suggestion, option->name);
    snprintf(kind, sizeof kind, "an option of %s", command->name);
    return reject_unknown(word, kind, "--", &suggestion, command);
}

const struct command_option *option_in_word(const struct command *command, const char *word,
                                            const char **value)
{
    bool is_long = strncmp(word, "--", 2) == 0;

    *value = NULL;
    if (word[0] != '-' || !word[1])
        return NULL;
    const char *name = word + 1 + is_long;
    size_t length = strcspn(name, "=");

    for (const struct command_option *option = command_options(command); option->name; option++) {
        /* "-output" lacks a dash; it does not ask for a file named "utput". */
        if (strncmp(name, option->name, length) == 0 && !option->name[length]) {
            *value = name[length] ? name + length + 1 : NULL;
            return is_long ? option : NULL;
        }
        if (!is_long && *name == option_letter(option) && (option->value_name || !name[1])) {
            *value = name[1] ? name + 1 : NULL;
            return option;
        }
    }
    return NULL;
}

/* Moves `at` on to the value, if that is a word of its own. */
static int read_option(const struct command *command, char ***at, option_taker *take, void *context)
{
    const char *word = **at, *value;
    const struct command_option *option = option_in_word(command, word, &value);

    if (!option)
        return reject_option(command, word);
    if (option->value_name && !value)
        value = *++*at;
    if (!option->value_name != !value) {
        notice("--%s %s value; see 'rankweave %s --help'", option->name,
               value ? "takes no" : "needs a", command->name);
        return EXIT_MISUSE;
    }
    if (option->code == OPTION_HELP) {
        help_print_command(command);
        return EXIT_SUCCESS;
    }
    const char *problem = take(context, option->code, value);

    if (problem)
        notice("--%s '%.200s': %s", option->name, value ? value : "", problem);
    return problem ? EXIT_MISUSE : KEEP_GOING;
}

int options_read(const struct command *command, struct words *words, option_taker *take,
                 void *context)
{
    bool options_have_ended = false;
    int status = KEEP_GOING;

    words->count = 0;
    for (char **at = words->items; status == KEEP_GOING && *at; at++) {
        if (options_have_ended || (*at)[0] != '-' || !(*at)[1]) {
            words->items[words->count++] = *at;
            options_have_ended |= command->operands == OPERANDS_PROGRAM;
        } else if (strcmp(*at, "--") == 0) {
            options_have_ended = true;
        } else {
            status = read_option(command, &at, take, context);
        }
    }
    words->items[words->count] = NULL;
    return status;
}
