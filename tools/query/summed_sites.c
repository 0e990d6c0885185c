#include "query/summed_sites.h"

#include "trace/json_text/whole_run.h"

bool sums_can_answer(const struct answer *answer, const struct run_rank *rank,
                     const struct filter *filter)
{
    return answer->topic->add_sums && !(answer->groups.grouping & (BY_THREAD | BY_FRAME)) &&
           !filter->selection.from_ns && !filter->selection.to_ns && !filter->has_frame &&
           !filter->threads.count && !filter->parents.count && !filter->only_roots &&
           has_whole_run(rank->process);
}

/* Rows point to their sites until the answer is written. */
static const struct site *keep_site(struct answer *answer, const struct walk_site *site)
{
    uint64_t *kept = map_insert(&answer->summed.sources, site->source_hash);

    if (kept && !*kept) {
        struct site *copy = malloc(sizeof *copy);

        if (copy)
            *copy = *site->source;
        *kept = (uintptr_t)copy;
    }
    return kept ? (const struct site *)(uintptr_t)*kept : NULL;
}

static int64_t amount_at(const json_t *row, const char *key)
{
    return MAX(integer_at(row, key), 0);
}

static void add_row(struct answer *answer, const json_t *row)
{
    struct site source = {(char *)answer_keep(answer, text_at(row, "name")),
                          answer_keep(answer, text_at(row, "category")),
                          answer_keep(answer, text_at(row, "function")),
                          answer_keep(answer, text_at(row, "file")),
                          .line = (uint32_t)amount_at(row, "line")};
    struct site_sums sums = {
        amount_at(row, "count"),    amount_at(row, "calls"),
        amount_at(row, "total_ns"), amount_at(row, "self_ns"),
        amount_at(row, "min_ns"),   amount_at(row, "max_ns"),
        amount_at(row, "bytes"),    json_is_integer(json_object_get(row, "bytes"))};
    struct walk_site site = {0};

    walk_describe_site(&site, &source, &answer->walk);
    site.source = keep_site(answer, &site);
    struct item item = {.is_selected = site.is_selected, .is_in_range = true, .site = &site};

    if (sums.slices && answer_check(answer, site.source) &&
        answer->topic->add_sums(answer, &item, &sums))
        answer_check(answer, map_insert(&answer->summed.of_rank, site.source_hash));
}

void summed_sites_add(struct answer *answer)
{
    struct summed_sites *summed = &answer->summed;

    map_free(&summed->of_rank);
    summed->run_ns = 0;
    if (!sums_can_answer(answer, answer->walk.rank, answer->walk.filter))
        return;
    json_t *whole_run = whole_run_of(answer->walk.rank->process);
    const json_t *rows = json_object_get(whole_run, "sites");
    struct call_history history = whole_run_history(whole_run);

    answer_check(answer, whole_run);
    summed->run_ns = history.end - history.start;
    for (size_t i = 0; i < json_array_size(rows); i++)
        add_row(answer, json_array_get(rows, i));
    json_decref(whole_run);
}

void summed_sites_free(struct summed_sites *summed)
{
    for (size_t i = 0; i < summed->sources.capacity; i++)
        if (summed->sources.entries[i].used)
            free((void *)(uintptr_t)summed->sources.entries[i].value);
    map_free(&summed->sources);
    map_free(&summed->of_rank);
}
