#include "analysis/timelines/what_if.h"

#include <fnmatch.h>
#include <string.h>

/* A name may hold brackets of its own, which a pattern would take for a set. */
static bool matches(const char *pattern, const char *name)
{
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

static bool names_region(const char *pattern, const char *name, enum region_kind kind)
{
    const char *function = region_is_gap(name) ? strstr(name, " in ") : NULL;

    if (strcmp(pattern, "*") == 0)
        return kind == REGION_WORK;
    if (strcmp(pattern, "transfer") == 0 && kind != REGION_WORK)
        return region_is_transfer(kind);
    if (strcmp(pattern, "io") == 0 && kind != REGION_WORK)
        return region_is_io(kind);
    return matches(pattern, name) || (function && matches(pattern, function + strlen(" in ")));
}

uint32_t what_ifs_of_region(const struct what_ifs *what_ifs, const char *name,
                            enum region_kind kind)
{
    uint32_t bits = 0;

    for (size_t i = 0; i < what_ifs->count; i++)
        bits |= (uint32_t)names_region(what_ifs->all[i].pattern, name, kind) << i;
    return bits;
}

uint32_t what_ifs_of_rank(const struct what_ifs *what_ifs, int32_t rank)
{
    uint32_t bits = 0;

    for (size_t i = 0; i < what_ifs->count; i++)
        bits |= (uint32_t)selection_has_rank(&what_ifs->all[i].ranks, rank) << i;
    return bits;
}

void what_ifs_free(struct what_ifs *what_ifs)
{
    for (size_t i = 0; i < what_ifs->count; i++) {
        free(what_ifs->all[i].pattern);
        ARRAY_FREE(what_ifs->all[i].ranks.ranks);
    }
}
