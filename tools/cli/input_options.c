#include "cli/input_options.h"

#include <string.h>

const struct command_option input_options[] = {
    {"profile-id", OPTION_PROFILE_ID, "ID",
     "from folders, only the traces with this id in their name"},
    {"capture", OPTION_CAPTURE, "NAME",
     "only this capture, such as DECODE, or paths with this text"},
    {"all-captures", OPTION_ALL_CAPTURES, NULL, "put different captures on one timeline"},
    {"align", OPTION_ALIGN, "auto|markers|collectives|none", "how to align trace files' clocks"},
    {0}};

const char *inputs_take_option(struct inputs *inputs, enum input_option option, const char *value)
{
    static const char *const choices[] = {[ALIGN_AUTO] = "auto",
                                          [ALIGN_NONE] = "none",
                                          [ALIGN_MARKERS] = "markers",
                                          [ALIGN_COLLECTIVES] = "collectives"};
    struct trace_options *options = &inputs->traces.options;

    switch (option) {
    case OPTION_ALL_CAPTURES:
        options->mixes_captures = true;
        return NULL;
    case OPTION_ALIGN:
        for (options->align = 0; options->align < COUNT_OF(choices); options->align++)
            if (!strcmp(value, choices[options->align]))
                return NULL;
        return "use auto, markers, collectives or none";
    default:
        *(option == OPTION_CAPTURE ? &options->capture : &options->profile_id) = value;
        return *value ? NULL : "it is empty";
    }
}
