#include "compare/sampled_functions.h"

#include "base/files.h"
#include "base/string_table.h"
#include "compare/figures.h"
#include "query/steady_name.h"
#include "query/walk.h"
#include "report/contrast.h"

#include <string.h>

struct function {
    const char *name, *file;
    int64_t count;
    double self_ns, total_ns;
    uint64_t last_sample; /* so that a recursive function counts once */
};

struct tally {
    ARRAY(struct function) functions;
    struct string_table files;
    struct string_table names; /* steady, in the scope of their file, numbered as `functions` */
    struct map numbers;        /* from 1, by a site's hash */
    uint64_t samples;
    bool out_of_memory;
};

/* Returns its number from 1, or 0 when memory runs out. Two builds may lie in different folders. */
static uint64_t add_function(struct tally *tally, const struct walk_site *site)
{
    const char *path = site->source && site->source->file ? site->source->file : "";
    const struct string_entry *file = string_table_add(&tally->files, 0, path_file_name(path));
    char *steady = file ? strdup(site->name) : NULL;

    if (!steady)
        return 0;
    make_code_name_steady(steady);
    const struct string_entry *name = string_table_add(&tally->names, file->number + 1, steady);

    free(steady);
    if (!name || !ARRAY_EXTEND(tally->functions, (size_t)name->number + 1))
        return 0;
    tally->functions.items[name->number].name = name->text;
    tally->functions.items[name->number].file = file->text;
    return (uint64_t)name->number + 1;
}

static bool count_sample(void *context, const struct item *sample)
{
    struct tally *tally = context;

    if (!(sample->roles & ROLE_SAMPLE) || !sample->is_in_range || is_in_communication(sample))
        return true;
    double ns = (double)MAX(item_integer(sample, "cpu_ns", 0), 0);

    tally->samples++;
    for (size_t depth = 0, all = sample_depth(sample); depth < all; depth++) {
        const struct walk_site *site = sample_frame(sample, depth);
        uint64_t *number = map_insert(&tally->numbers, site->source_hash);

        if (!number || !(*number = *number ?: add_function(tally, site))) {
            tally->out_of_memory = true;
            return false;
        }
        struct function *function = &tally->functions.items[*number - 1];

        function->total_ns += function->last_sample == tally->samples ? 0 : ns;
        function->last_sample = tally->samples;
        function->self_ns += depth + 1 == all ? ns : 0;
        function->count += depth + 1 == all;
    }
    return true;
}

static json_t *describe(const struct tally *tally, double ranks)
{
    json_t *rows = json_array();

    for (size_t i = 0; i < tally->functions.count; i++) {
        const struct function *function = &tally->functions.items[i];

        rows = with_item(rows,
                         json_pack("{so so sI so so}", "name", any_string(function->name), "file",
                                   *function->file ? any_string(function->file) : json_null(),
                                   "count", (json_int_t)function->count, "time_ns",
                                   time_or_null(function->self_ns / ranks), "total_ns",
                                   time_or_null(function->total_ns / ranks)));
    }
    return rows;
}

json_t *sampled_functions_of(const struct run *run, const struct filter *filter)
{
    struct filter own = *filter;
    struct tally tally = {0};
    double ranks = 0;

    own.step_preference = steps_preference_of_run(run);
    for (size_t i = 0; i < run->ranks.count && !tally.out_of_memory; i++) {
        const struct run_rank *rank = &run->ranks.items[i];
        struct walk walk;

        if (!filter_has_rank(filter, rank) || !was_sampled(rank->process))
            continue;
        if (!walk_start(&walk, rank, &own)) {
            tally.out_of_memory = true;
        } else if (walk.has_frame == filter->has_frame) {
            ranks++;
            if (!walk_through(&walk, ROLE_SAMPLE | ROLE_STACK_FRAME, count_sample, &tally))
                tally.out_of_memory = true;
        }
        walk_free(&walk);
    }
    json_t *rows = tally.out_of_memory ? NULL : ranks > 0 ? describe(&tally, ranks) : json_null();

    ARRAY_FREE(tally.functions);
    string_table_free(&tally.files);
    string_table_free(&tally.names);
    map_free(&tally.numbers);
    return rows;
}
