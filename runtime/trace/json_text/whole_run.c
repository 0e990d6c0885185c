#include "trace/json_text/whole_run.h"

#include <string.h>

enum {
    SITES_LISTED = 4096
};

#define TIME_LIMIT_NS (INT64_C(1) << 58)

static json_t *text_or_null(const char *text)
{
    return text && *text ? any_string(text) : json_null();
}

static json_t *describe_site(const struct site *site, const struct site_sums *sums)
{
    return json_pack("{so so so so so sI sI sI sI sI sI so}", "name", any_string(site_name(site)),
                     "category", any_string(site_category(site)), "function",
                     text_or_null(site->function), "file", text_or_null(site->file), "line",
                     known_or_null(site->line ? (int64_t)site->line : UNKNOWN), "count",
                     (json_int_t)sums->slices, "calls", (json_int_t)sums->calls, "total_ns",
                     (json_int_t)sums->total, "self_ns", (json_int_t)sums->self, "min_ns",
                     (json_int_t)sums->least, "max_ns", (json_int_t)sums->most, "bytes",
                     known_or_null(sums->has_bytes ? sums->bytes : UNKNOWN));
}

static int compare_costs(const void *left, const void *right)
{
    const struct site_sums *a = *(const struct site_sums *const *)left;
    const struct site_sums *b = *(const struct site_sums *const *)right;

    return COMPARE(b->total, a->total) ?: COMPARE(a, b);
}

/* Frames, flows and the holding of locks are no zones. */
static bool is_listed(const struct site *site, const struct site_sums *sums)
{
    enum site_kind kind = site->meaning.kind;

    return sums->slices && kind != KIND_FLOW && kind != KIND_FRAME && kind != KIND_LOCK_HOLD;
}

static json_t *describe_sites(const struct process *process, const struct sums *sums, size_t limit)
{
    const struct site_sums *all = sums->by_site.items;
    const struct site_sums **listed = calloc(sums->by_site.count + 1, sizeof all);
    json_t *list = listed ? json_array() : NULL;
    size_t count = 0;

    for (size_t i = 0; listed && i < MIN(sums->by_site.count, process->sites.count); i++)
        if (is_listed(&process->sites.items[i], &all[i]))
            listed[count++] = &all[i];
    if (count)
        qsort(listed, count, sizeof all, compare_costs);
    for (size_t i = 0; i < MIN(count, limit); i++)
        list = with_item(list, describe_site(&process->sites.items[listed[i] - all], listed[i]));
    free(listed);
    return list;
}

static char *text_of(const struct process *process, const struct sums *sums, size_t site_limit)
{
    const struct call_history *history = &sums->history;
    json_t *columns = json_array();

    for (int64_t i = 0; i < HISTORY_COLUMNS && i * history->column < history->end - history->start;
         i++)
        columns = with_item(columns, json_integer(history->in_calls[i]));
    json_t *object =
        json_pack("{sI sI sI so so}", "from_ns", (json_int_t)history->start, "to_ns",
                  (json_int_t)history->end, "column_ns", (json_int_t)history->column, "mpi_ns",
                  columns, "sites", describe_sites(process, sums, site_limit));
    size_t size = object ? json_dumpb(object, NULL, 0, JSON_COMPACT) : 0;
    char *text = size ? calloc(size + 1, 1) : NULL;

    /* jansson overlooks a failed allocation while it writes a key, which then shows in the size. */
    if (text && json_dumpb(object, text, size, JSON_COMPACT) != size) {
        free(text);
        text = NULL;
    }
    json_decref(object);
    return text;
}

bool whole_run_add(details_buffer *facts, const struct process *process, const struct sums *sums)
{
    for (size_t limit = SITES_LISTED;; limit /= 4) {
        char *text = text_of(process, sums, limit);
        size_t length = text ? strlen(text) : 0;
        bool fits = length < DETAILS_SIZE_LIMIT / 4;
        bool is_added = text && fits &&
                        details_add(facts, &(struct detail){WHOLE_RUN_FACT, DETAIL_JSON,
                                                            .text = text, .length = length});

        free(text);
        if (fits)
            return is_added;
    }
}

bool has_whole_run(const struct process *process)
{
    struct detail fact;

    return details_find(details_in(&process->facts), WHOLE_RUN_FACT, &fact) &&
           fact.type == DETAIL_JSON;
}

json_t *whole_run_of(const struct process *process)
{
    struct detail fact;
    json_error_t error;

    if (!has_whole_run(process) ||
        !details_find(details_in(&process->facts), WHOLE_RUN_FACT, &fact))
        return json_null();
    json_t *object = json_loads(fact.text, 0, &error);
    if (json_is_object(object) || (!object && json_error_code(&error) == json_error_out_of_memory))
        return object;
    json_decref(object);
    return json_null();
}

static int64_t bounded(int64_t time_ns, int64_t least_ns, int64_t most_ns)
{
    return MIN(MAX(time_ns, least_ns), most_ns);
}

struct call_history whole_run_history(const json_t *whole_run)
{
    const json_t *columns = json_object_get(whole_run, "mpi_ns");
    struct call_history history = {
        bounded(integer_at(whole_run, "from_ns"), -TIME_LIMIT_NS, TIME_LIMIT_NS),
        .column = bounded(integer_at(whole_run, "column_ns"), 0, TIME_LIMIT_NS / HISTORY_COLUMNS)};

    history.end = bounded(integer_at(whole_run, "to_ns"), history.start, TIME_LIMIT_NS);
    for (size_t i = 0; i < HISTORY_COLUMNS; i++)
        history.in_calls[i] =
            bounded(json_integer_value(json_array_get(columns, i)), 0, history.column);
    return history;
}
