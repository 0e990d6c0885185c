#include "analysis/subjects.h"

#include "base/hash.h"
#include "base/map.h"
#include "base/wording.h"
#include "trace/json_text/json_values.h"

#include <stdio.h>
#include <string.h>

enum {
    NAMES_LISTED = 3
};

/* Whether they are exactly the ranks of some hosts, with AXIS_COUNT, or of some coordinates. */
static bool are_whole_groups(const struct blame *blame, const bool *has, size_t count,
                             enum axis axis)
{
    struct map sides = {0};
    bool are_whole = count < blame->rank_count;
    size_t groups = 0;

    for (size_t i = 0; are_whole && i < blame->rank_count; i++) {
        const struct rank_identity *rank = &blame->identities[i];
        uint64_t *side =
            map_insert(&sides, axis == AXIS_COUNT ? hash_add_text(0, rank->host)
                                                  : (uint64_t)rank->label.coordinate[axis]);

        are_whole = side && *side != (has[i] ? 1U : 2U);
        groups += are_whole && has[i] && !*side;
        if (are_whole)
            *side = has[i] ? 2 : 1;
    }
    map_free(&sides);
    /* A rank that is alone in its group is just a rank, but a stage is a stage. */
    return are_whole && (groups < count || axis == AXIS_PP);
}

/* The ranks' hosts, or their coordinates on an axis. Returns how many there are. */
static size_t list_names(char *text, size_t size, const struct blame *blame, const bool *has,
                         enum axis axis)
{
    struct map seen = {0};
    size_t count = 0;

    *text = '\0';
    for (size_t i = 0; i < blame->rank_count; i++) {
        const struct rank_identity *rank = &blame->identities[i];
        char name[64];

        if (axis == AXIS_COUNT)
            snprintf(name, sizeof name, "%.63s", rank->host);
        else
            snprintf(name, sizeof name, "%d", rank->label.coordinate[axis]);
        uint64_t *times = has[i] ? map_insert(&seen, hash_add_text(0, name)) : NULL;
        if (times && !(*times)++ && ++count <= NAMES_LISTED + 1)
            snprintf(text + strlen(text), size - strlen(text), "%s%s", count > 1 ? ", " : "",
                     count > NAMES_LISTED ? "..." : name);
    }
    map_free(&seen);
    return count;
}

static void name(struct subject *subject, const struct blame *blame, const bool *has,
                 const int32_t *ranks, size_t count)
{
    static const enum axis axes[] = {AXIS_PP, AXIS_COUNT, AXIS_DP, AXIS_EP, AXIS_CP, AXIS_TP};
    struct text listed = ranks_named(ranks, count);
    char hosts[270], groups[270], on[280] = "";
    size_t host_count = list_names(hosts, sizeof hosts, blame, has, AXIS_COUNT), kin = 0;

    while (kin < COUNT_OF(axes) && !are_whole_groups(blame, has, count, axes[kin]))
        kin++;
    if (host_count == 1 && *hosts)
        snprintf(on, sizeof on, " on %s", hosts);
    if (kin == COUNT_OF(axes)) {
        const char *label =
            count == 1 ? blame->identities[blame_index_of(blame, *ranks)].label_text : "";

        subject->is_plural = count > 1;
        subject->kind = count > 1 ? "ranks" : "rank";
        snprintf(subject->text, sizeof subject->text, "%s%s%s%s", listed.text, *label ? " " : "",
                 label, on);
    } else if (axes[kin] == AXIS_COUNT) {
        subject->is_plural = host_count > 1;
        subject->kind = "host";
        snprintf(subject->text, sizeof subject->text, "host%s %s (%s)", host_count > 1 ? "s" : "",
                 hosts, listed.text);
    } else {
        bool is_stage = axes[kin] == AXIS_PP;

        subject->is_plural = list_names(groups, sizeof groups, blame, has, axes[kin]) > 1;
        subject->kind = "group";
        snprintf(subject->text, sizeof subject->text, "%.8s %s%s %s (%s%s)",
                 is_stage ? "pipeline" : axis_name(axes[kin]), is_stage ? "stage" : "group",
                 subject->is_plural ? "s" : "", groups, listed.text, on);
    }
}

struct subject subject_of(const struct blame *blame, const bool *has)
{
    int32_t *ranks = calloc(blame->rank_count, sizeof *ranks);
    struct subject subject = {.kind = "ranks", .ranks = ranks ? json_array() : NULL};
    size_t count = 0;

    for (size_t i = 0; ranks && i < blame->rank_count; i++)
        if (has[i])
            subject.ranks =
                with_item(subject.ranks, json_integer(ranks[count++] = blame->identities[i].rank));
    if (count)
        name(&subject, blame, has, ranks, count);
    free(ranks);
    return subject;
}
