#include "query/filter.h"

#include "analysis/timelines/run.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

bool pattern_matches(const char *pattern, const char *text)
{
    return strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0;
}

bool any_pattern_matches(const pattern_list *patterns, const char *text)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (pattern_matches(patterns->items[i], text))
            return true;
    return !patterns->count;
}

bool filter_has_rank(const struct filter *filter, const struct run_rank *rank)
{
    unsigned named = 0, matched = 0;

    for (size_t i = 0; i < filter->places.count; i++) {
        const struct axis_range *range = &filter->places.items[i];
        int32_t coordinate = rank->label.coordinate[range->axis];

        named |= 1U << range->axis;
        if (coordinate >= range->first && coordinate <= range->last)
            matched |= 1U << range->axis;
    }
    return named == matched && selection_has_rank(&filter->selection, rank->process->rank);
}

static void add_option(struct text *list, bool is_given, const char *option)
{
    size_t length = strlen(list->text);

    if (is_given)
        snprintf(list->text + length, sizeof list->text - length, "%s%s", length ? " and " : "",
                 option);
}

struct text filter_rank_options(const struct filter *filter)
{
    struct text list = {""};

    add_option(&list, filter->selection.ranks.count, "--ranks");
    add_option(&list, filter->places.count, "--where");
    return list;
}

struct text filter_event_options(const struct filter *filter)
{
    struct text list = {""};

    add_option(&list, filter->names.count, "--name");
    add_option(&list, filter->selection.categories, "--category");
    add_option(&list, filter->threads.count, "--thread");
    add_option(&list, filter->selection.from_ns, "--from");
    add_option(&list, filter->selection.to_ns, "--to");
    add_option(&list, filter->has_frame, "--frame");
    add_option(&list, filter->only_roots, "--root");
    add_option(&list, filter->parents.count, "--parent");
    return list;
}

void filter_free(struct filter *filter)
{
    ARRAY_FREE(filter->selection.ranks);
    ARRAY_FREE(filter->places);
    ARRAY_FREE(filter->names);
    ARRAY_FREE(filter->threads);
    ARRAY_FREE(filter->parents);
}
