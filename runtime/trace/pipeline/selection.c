#include "trace/pipeline/selection.h"

#include "trace/model/sums.h"

#include "base/compiler.h"

#include <string.h>

bool selection_has_rank(const struct selection *selection, int32_t rank)
{
    for (size_t i = 0; i < selection->ranks.count; i++)
        if (rank >= selection->ranks.items[i].first && rank <= selection->ranks.items[i].last)
            return true;
    return !selection->ranks.count;
}

static bool is_listed(const char *list, const char *name, size_t length)
{
    for (const char *item = list; item; item = strchr(item, ',')) {
        item += strspn(item, ", ");
        if (strncmp(item, name, length) == 0 && (!item[length] || item[length] == ','))
            return true;
    }
    return false;
}

/* An event may be in several, with commas between them. */
bool selection_has_category(const struct selection *selection, const char *category)
{
    for (size_t length;; category += length + 1) {
        length = strcspn(category, ",");
        if (!selection->categories || is_listed(selection->categories, category, length))
            return true;
        if (!category[length])
            return false;
    }
}

struct piece_range piece_range_of(const struct process *process)
{
    const struct details *facts = details_in(&process->facts);

    return (struct piece_range){MAX(details_integer(facts, PIECE_FROM_FACT, 0), 0),
                                MAX(details_integer(facts, PIECE_TO_FACT, 0), 0)};
}

struct piece_range piece_range_after(const struct selection *selection,
                                     const struct process *process)
{
    struct piece_range range = piece_range_of(process);

    range.from_ns = MAX(range.from_ns, selection->from_ns);
    if (selection->to_ns)
        range.to_ns = MIN(range.to_ns ?: INT64_MAX, selection->to_ns);
    return range;
}

bool piece_facts_make(details_buffer *facts, const struct process *process,
                      struct piece_range range)
{
    const struct details *old = details_in(&process->facts);
    struct detail fact;
    bool made = true;

    for (size_t start = 0, end = 0; made && details_next(old, &end, &fact); start = end)
        if (fact.is_field ||
            (strcmp(fact.key, PIECE_FROM_FACT) != 0 && strcmp(fact.key, PIECE_TO_FACT) != 0 &&
             strcmp(fact.key, WHOLE_RUN_FACT) != 0))
            made = details_add_packed(facts, old->bytes + start, end - start);
    made = made && (!range.from_ns || details_add_integer(facts, PIECE_FROM_FACT, range.from_ns)) &&
           (!range.to_ns || details_add_integer(facts, PIECE_TO_FACT, range.to_ns));
    if (!made)
        ARRAY_FREE(*facts);
    return made;
}
