#include "report/flame.h"

#include "query/distribution.h"
#include "query/walk.h"
#include "trace/json_text/json_values.h"

#include <stdio.h>
#include <string.h>

enum {
    /* Frames with less than this part of the whole are left to their callers. */
    NARROWEST_PART = 2000,
    NAME_SIZE = 512
};

/* A frame's scope is 1 more than its caller's number, and its value is its time. */
struct tree {
    struct string_table frames;
    int64_t total_ns;
    bool out_of_memory;
};

/* Returns the scope of its callees. */
static uint64_t add_frame(struct tree *tree, uint64_t scope, const char *name, int64_t ns)
{
    struct string_entry *frame = string_table_add(&tree->frames, scope, name);

    tree->out_of_memory |= !frame;
    if (frame)
        frame->value = MIN(frame->value + (uint64_t)ns, INT64_MAX);
    return frame ? frame->number + 1 : 0;
}

static bool add_sample(void *context, const struct item *sample)
{
    struct tree *tree = context;
    int64_t ns = MAX(item_integer(sample, "cpu_ns", 0), 0);
    uint64_t scope = 0;

    if (!sample->is_in_range)
        return true;
    add_to(&tree->total_ns, ns);
    for (size_t depth = 0; depth < sample_depth(sample); depth++)
        scope = add_frame(tree, scope, sample_frame(sample, depth)->name, ns);
    return !tree->out_of_memory;
}

static void add_samples(struct tree *tree, const struct run_rank *rank, struct period period)
{
    struct filter filter = {.selection = {.from_ns = period.from_ns, .to_ns = period.to_ns}};
    const struct process *process = rank->process;
    struct walk walk;
    size_t track = 0;

    while (track < process->threads.count &&
           process->threads.items[track].role != TRACK_ROLE_SAMPLES)
        track++;
    if (track == process->threads.count)
        return;
    tree->out_of_memory |=
        !walk_start(&walk, rank, &filter) || !walk_through(&walk, ROLE_SAMPLE, add_sample, tree);
    walk_free(&walk);
}

static void add_path(struct tree *tree, const char *path, int64_t ns)
{
    char name[NAME_SIZE];
    uint64_t scope = 0;

    add_to(&tree->total_ns, ns);
    do {
        int length = (int)strcspn(path, ";");

        snprintf(name, sizeof name, "%.*s", length, path);
        scope = add_frame(tree, scope, name, ns);
        path += length;
    } while (*path++);
}

/* A caller comes before its callees, and has at least their time. */
static json_t *frames_of(const struct tree *tree)
{
    size_t count = tree->frames.entries.count;
    size_t *indexes = calloc(count + 1, sizeof *indexes); /* by scope */
    json_t *frames = indexes ? json_pack("[[n s I]]", "all", (json_int_t)tree->total_ns) : NULL;

    for (size_t i = 0; frames && i < count; i++) {
        const struct string_entry *frame = tree->frames.entries.items[i];

        if (frame->value <= (uint64_t)tree->total_ns / NARROWEST_PART)
            continue;
        indexes[i + 1] = json_array_size(frames);
        frames = with_item(frames, json_pack("[I o I]", (json_int_t)indexes[frame->scope],
                                             any_string(frame->text), (json_int_t)frame->value));
    }
    free(indexes);
    return frames;
}

json_t *flame_of(const struct run *run, const struct analysis *analysis)
{
    const struct site_costs *sites = &analysis->sites;
    const char *source = "samples";
    struct tree tree = {0};

    for (size_t i = 0; i < run->ranks.count && !tree.out_of_memory; i++)
        add_samples(&tree, &run->ranks.items[i], blame_period(&analysis->blame));
    if (!tree.total_ns) {
        source = sites->has_stacks ? "stacks" : "spans";
        for (size_t i = 0; i < sites->paths.entries.count; i++)
            add_path(&tree, sites->paths.entries.items[i]->text,
                     (int64_t)sites->paths.entries.items[i]->value);
    }
    json_t *flame = tree.out_of_memory ? NULL
                    : tree.total_ns
                        ? json_pack("{ss so}", "source", source, "frames", frames_of(&tree))
                        : json_null();

    string_table_free(&tree.frames);
    return flame;
}
