#include "cli/completion.h"

#include "cli/options.h"
#include "query/topics.h"

#include <stdio.h>
#include <string.h>

static void offer_commands(void)
{
    puts("words");
    for (const struct command *const *command = commands; *command; command++)
        printf("%s\t%s\n", (*command)->name, (*command)->purpose);
}

static void offer_options(const struct command *command)
{
    puts("words");
    for (const struct command_option *option = command_options(command); option->name; option++)
        printf("--%s\t%s\n", option->name, option->help);
}

static void offer_value(const struct command_option *option)
{
    const char *name = option->value_name ? option->value_name : "";

    puts(!strcmp(name, "FILE") ? "files" : !strcmp(name, "DIR") ? "folders" : "words");
    if (!strchr(name, '|'))
        return;
    do {
        int length = (int)strcspn(name, "|");
        /* Capitals stand for a value that the user makes up. */
        if (*name < 'A' || *name > 'Z')
            printf("%.*s\t\n", length, name);
        name += length;
    } while (*name++);
}

static void offer_operand(const struct command *command, int earlier_operands)
{
    const struct topic *topic;

    if (command->operands == OPERANDS_COMMAND && !earlier_operands) {
        offer_commands();
    } else if (command->operands == OPERANDS_TOPIC_AND_FILES && !earlier_operands) {
        puts("words");
        for (size_t i = 0; (topic = topic_at(i)); i++)
            printf("%s\t%s\n", topic->name, topic->purpose);
    } else {
        puts(command->operands == OPERANDS_COMMAND ? "words" : "files");
    }
}

static void offer_for_command(const struct command *command, struct words words)
{
    bool options_have_ended = false;
    int operands = 0, last = words.count - 1;

    for (int i = 1; i <= last; i++) {
        const char *word = words.items[i], *value;
        const struct command_option *option = option_in_word(command, word, &value);

        if (options_have_ended || *word != '-') {
            if (command->operands == OPERANDS_PROGRAM) {
                printf("program %d\n", i + 1);
                return;
            }
            if (i == last)
                offer_operand(command, operands);
            operands++;
        } else if (i == last) {
            if (option && strchr(word, '='))
                offer_value(option);
            else
                offer_options(command);
        } else if (option && option->value_name && !value) {
            if (++i == last)
                offer_value(option);
        } else {
            options_have_ended = strcmp(word, "--") == 0;
        }
    }
}

void completion_print(struct words words)
{
    if (words.count > 1 && command_named(words.items[0]))
        offer_for_command(command_named(words.items[0]), words);
    else if (words.count != 1)
        puts("words");
    else if (words.items[0][0] == '-')
        puts("words\n--help\tlist the commands\n--version\tprint the version");
    else
        offer_commands();
}
