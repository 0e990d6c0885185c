#include "cli/question.h"

#include "base/numbers.h"
#include "cli/input_options.h"
#include "cli/option_values.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

const struct command_option question_options[] = {
    {"ranks", 'r', "LIST", "only these ranks, such as 0,8-15"},
    {"where", 'w', "AXIS=N", "only ranks with this label, such as pp=1 or pp=1,dp=0-3"},
    {"thread", 'T', "PATTERN", "only threads of this name; * and ? are wildcards"},
    {"from", 'f', "TIME", "only what starts from this time on, such as 90s or 1500ms"},
    {"to", 't', "TIME", "only what starts before this time"},
    {"frame", 'F', "[SERIES:]N[-M]", "only what starts in these frames or steps of its rank"},
    {"name", 'n', "PATTERN", "only what has this name"},
    {"category", 'c', "LIST", "only these categories, such as mpi or kernel"},
    {"root", 'R', NULL, "only zones that lie in no other"},
    {"parent", 'P', "PATTERN", "only the direct children of this zone"},
    {"by", 'b', "LIST", "statistics for each rank, host, thread, frame, tp, cp, dp, pp or ep"},
    {"no-shapes", 'S', NULL, "one row for an operator, whatever its inputs"},
    {"sort", 's', "COLUMN", "in rising order of this column; -COLUMN for falling"},
    {"limit", 'L', "N", "only the first N rows"},
    {"json", 'j', NULL, "for scripts; times are integer nanoseconds"},
    {"csv", 'C', NULL, "for spreadsheets; times are integer nanoseconds"},
    {"layout", 'l', "SPEC", "labels the ranks, in place of the inputs' labels"},
    {0}};

static bool is_word(const char *text, size_t length, const char *word)
{
    return strncasecmp(text, word, length) == 0 && !word[length];
}

static enum axis axis_named(const char *text, size_t length)
{
    enum axis axis = 0;

    while (axis < AXIS_COUNT && !is_word(text, length, axis_name(axis)))
        axis++;
    return axis;
}

static const char *parse_places(const char *text, struct filter *filter)
{
    do {
        text += strspn(text, " ");
        size_t length = strcspn(text, "=");
        struct axis_range range = {.axis = axis_named(text, length)};

        text = text[length] ? read_rank(text + length + 1, &range.first) : NULL;
        range.last = range.first;
        if (text && *text == '-')
            text = read_rank(text + 1, &range.last);
        if (range.axis == AXIS_COUNT || !text || (*text && *text != ',') ||
            range.last < range.first)
            return "use tp, cp, dp, pp or ep and a coordinate, such as pp=1 or pp=1,dp=0-3";
        if (!ARRAY_PUSH(filter->places, range))
            return OUT_OF_MEMORY;
    } while (*text++);
    return NULL;
}

static const char *parse_grouping(const char *text, unsigned *grouping)
{
    do {
        text += strspn(text, " ");
        size_t length = strcspn(text, ",");
        enum axis axis = axis_named(text, length);
        unsigned bit = axis < AXIS_COUNT                 ? 1U << axis
                       : is_word(text, length, "rank")   ? BY_RANK
                       : is_word(text, length, "host")   ? BY_HOST
                       : is_word(text, length, "thread") ? BY_THREAD
                       : is_word(text, length, "frame")  ? BY_FRAME
                                                         : 0;

        if (!bit)
            return "use rank, host, thread, frame, tp, cp, dp, pp or ep, with commas between them";
        *grouping |= bit;
        text += length;
    } while (*text++);
    return NULL;
}

/* Returns the rest, or NULL if it starts with none. */
static const char *read_whole_number(const char *text, int64_t *number)
{
    char *rest;

    errno = 0;
    *number = strtoll(text, &rest, 10);
    return isdigit((unsigned char)*text) && !errno ? rest : NULL;
}

static const char *parse_limit(const char *text, size_t *limit)
{
    int64_t number;

    text = read_whole_number(text, &number);
    *limit = (size_t)number;
    return text && !*text && number ? NULL : "use a number of rows, from 1";
}

static const char *parse_frame(const char *text, struct filter *filter)
{
    const char *colon = strrchr(text, ':');

    filter->has_frame = true;
    filter->frame_series = text;
    filter->frame_series_length = colon ? (size_t)(colon - text) : 0;
    text = read_whole_number(colon ? colon + 1 : text, &filter->first_frame);
    filter->last_frame = filter->first_frame;
    if (text && *text == '-')
        text = read_whole_number(text + 1, &filter->last_frame);
    return text && !*text && filter->first_frame <= filter->last_frame
               ? NULL
               : "use a frame's index, such as 3, 3-7 or epoch:3";
}

static const char *add_pattern(pattern_list *patterns, const char *pattern)
{
    return !*pattern ? "it is empty" : ARRAY_PUSH(*patterns, pattern) ? NULL : OUT_OF_MEMORY;
}

const char *question_take_option(void *context, int option, const char *value)
{
    struct question *question = context;
    struct filter *filter = &question->filter;

    switch (option) {
    case 'r':
        return parse_ranks(value, &filter->selection);
    case 'w':
        return parse_places(value, filter);
    case 'T':
        return add_pattern(&filter->threads, value);
    case 'f':
        return parse_time(value, &filter->selection.from_ns);
    case 't':
        return parse_end_time(value, &filter->selection.to_ns);
    case 'F':
        return parse_frame(value, filter);
    case 'n':
        return add_pattern(&filter->names, value);
    case 'c':
        filter->selection.categories = value;
        return *value ? NULL : "it is empty";
    case 'R':
        filter->only_roots = true;
        return NULL;
    case 'P':
        return add_pattern(&filter->parents, value);
    case 'b':
        return parse_grouping(value, &question->grouping);
    case 'S':
        question->ignores_shapes = true;
        return NULL;
    case 's':
        question->table.sort = value;
        return NULL;
    case 'L':
        return parse_limit(value, &question->table.limit);
    case 'j':
    case 'C':
        question->table.format = option == 'j' ? TABLE_JSON : TABLE_CSV;
        return NULL;
    case 'l':
        question->layout = value;
        return layout_problem(value);
    default:
        return inputs_take_option(&question->inputs, (enum input_option)option, value);
    }
}

bool question_makes_sense(const struct question *question)
{
    const struct filter *filter = &question->filter;

    if (filter->selection.to_ns && filter->selection.to_ns <= filter->selection.from_ns)
        notice("--to must be later than --from");
    else if (filter->only_roots && filter->parents.count)
        notice("a root has no parent; use either --root or --parent");
    else
        return true;
    return false;
}
