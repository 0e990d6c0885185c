#include "analysis/regions.h"

#include "base/compiler.h"
#include "base/files.h"
#include "base/hash.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

enum {
    CALL_TEXT_SIZE = 256
};

/* The first match holds. The large-count functions end in "_c". */
static const struct {
    const char *pattern;
    enum call_kind kind;
} kinds[] = {
    {"Init?(_thread)", CALL_INIT},
    {"Finalize", CALL_FINALIZE},
    {"@(?([BSR])send|Recv|Mrecv|Sendrecv?(_replace))?(_c)", CALL_BLOCKING_MESSAGE},
    {"I@(recv|sendrecv?(_replace))?(_c)", CALL_POST_RECEIVE},
    {"Start?(all)", CALL_START},
    {"Wait?(all|any|some)", CALL_WAIT},
    {"?(M)probe", CALL_PROBE},
    {"@(Test?(all|any|some)|I?(m)probe|Request_get_status?(_all|_any|_some))", CALL_POLL},
    {"@(?(I)barrier|Comm_@(dup|split|create)?(_with_info|_type)|Cart_@(create|sub))", CALL_BARRIER},
    {"?(I)@(allreduce|allgather?(v)|alltoall?([vw])|reduce_scatter?(_block))?(_c)",
     CALL_ALL_TO_ALL},
    {"?(I)@(bcast|scatter?(v))?(_c)", CALL_ONE_TO_ALL},
    {"?(I)@(reduce|gather?(v))?(_c)", CALL_ALL_TO_ONE},
    {"?(I)?(ex)scan?(_c)", CALL_SCAN},
};

static bool matches(const char *pattern, const char *function)
{
    return fnmatch(pattern, function, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static void classify(struct region *region)
{
    const char *function = strncmp(region->name, "MPI_", 4) == 0 ? region->name + 4 : "";

    region->kind = CALL_OTHER;
    for (size_t i = 0; i < COUNT_OF(kinds) && region->kind == CALL_OTHER; i++)
        if (matches(kinds[i].pattern, function))
            region->kind = kinds[i].kind;
    region->is_nonblocking = region->kind >= CALL_BARRIER && *function == 'I';
    region->sizes_differ = matches("*[vw]?(_c)", function);
}

static uint32_t add(struct regions *regions, const char *name, bool is_call)
{
    uint64_t *number = map_insert(&regions->by_name, hash_add_text(is_call, name));

    if (number && !*number) {
        struct region region = {.name = strdup(name)};

        if (region.name && is_call)
            classify(&region);
        if (region.name && ARRAY_PUSH(regions->all, region))
            *number = regions->all.count;
        else
            free(region.name);
    }
    return number && *number ? (uint32_t)(*number - 1) : NO_REGION;
}

uint32_t regions_add(struct regions *regions, const char *name, bool is_call, struct region *region)
{
    pthread_mutex_lock(&regions->mutex);
    uint32_t index = add(regions, name, is_call);
    if (region && index != NO_REGION)
        *region = regions->all.items[index];
    pthread_mutex_unlock(&regions->mutex);
    return index;
}

static void describe_call(const struct site *call, char text[CALL_TEXT_SIZE])
{
    if (*call->file)
        snprintf(text, CALL_TEXT_SIZE, "%.100s (%.100s:%u)", site_name(call),
                 path_file_name(call->file), call->line);
    else if (*call->function)
        snprintf(text, CALL_TEXT_SIZE, "%.100s (%.120s)", site_name(call), call->function);
    else
        snprintf(text, CALL_TEXT_SIZE, "%.100s", site_name(call));
}

uint32_t regions_add_gap_at(struct regions *regions, const struct site *before,
                            const struct site *after)
{
    char start[CALL_TEXT_SIZE] = "the start", end[CALL_TEXT_SIZE] = "the end";
    char name[3 * CALL_TEXT_SIZE + 32];
    bool is_in_one_function = before && after && *before->file && *after->file &&
                              *before->function && strcmp(before->function, after->function) == 0;

    if (before)
        describe_call(before, start);
    if (after)
        describe_call(after, end);
    snprintf(name, sizeof name, "between %s and %s%s%.200s", start, end,
             is_in_one_function ? " in " : "", is_in_one_function ? before->function : "");
    return regions_add(regions, name, false, NULL);
}

uint32_t regions_add_gap(struct regions *regions, uint32_t call_before, uint32_t call_after)
{
    struct site before = {.function = "", .file = ""}, after = before;

    pthread_mutex_lock(&regions->mutex);
    before.name = call_before == NO_REGION ? NULL : regions->all.items[call_before].name;
    after.name = call_after == NO_REGION ? NULL : regions->all.items[call_after].name;
    pthread_mutex_unlock(&regions->mutex);
    return regions_add_gap_at(regions, before.name ? &before : NULL, after.name ? &after : NULL);
}

void regions_free(struct regions *regions)
{
    for (size_t i = 0; i < regions->all.count; i++)
        free(regions->all.items[i].name);
    ARRAY_FREE(regions->all);
    map_free(&regions->by_name);
}
