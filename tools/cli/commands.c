#include "cli/commands.h"

#include "base/settings.h"

#include <string.h>

const struct command *const commands[] = {&run_command,
                                          &merge_command,
                                          &report_command,
                                          &status_command,
                                          &info_command,
                                          &query_command,
                                          &diff_command,
                                          &scaling_command,
                                          &collect_command,
                                          &help_command,
                                          NULL};

const struct command *command_named(const char *name)
{
    const struct command *const *command = commands;

    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}

const struct command_option *command_options(const struct command *command)
{
    static struct command_option all[OPTION_LIMIT + 2];
    size_t count = 0;

    for (; command->operands == OPERANDS_PROGRAM && count < MIN(setting_count, OPTION_LIMIT);
         count++) {
        const struct setting *setting = &setting_table[count];
        all[count] = (struct command_option){setting->option, (int)count, setting->value_name,
                                             setting->help};
    }
    for (size_t i = 0; i < OPTION_LIST_LIMIT; i++)
        for (const struct command_option *option = command->options[i];
             option && option->name && count < OPTION_LIMIT; option++)
            all[count++] = *option;
    all[count++] = (struct command_option){"help", OPTION_HELP, NULL, "describe this command"};
    all[count] = (struct command_option){0};
    return all;
}

char option_letter(const struct command_option *option)
{
    if (option->code == OPTION_HELP || strcmp(option->name, "output") == 0)
        return option->name[0];
    return '\0';
}

const char *next_line(const char *line)
{
    const char *end = strchr(line, '\n');

    return end ? end + 1 : NULL;
}
