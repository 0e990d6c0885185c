#include "compare/pairing.h"

#include "base/array.h"
#include "compare/figures.h"
#include "query/steady_name.h"

#include <ctype.h>
#include <string.h>

struct entry {
    json_t *row;
    const char *name, *kind, *file;
    char *steady_name;
    size_t run;
};

/* Entries with one steady name are a family. Only unannotated regions have larger families than one
 * member in each run: a file may call the same functions in several places. */
enum matching {
    BY_NAME,  /* no line has moved */
    BY_ORDER, /* lines have moved, and each run has equally many */
    AS_ONE    /* nothing tells which is which */
};

static int compare_families(const struct entry *a, const struct entry *b)
{
    return strcmp(a->steady_name, b->steady_name) ?: strcmp(a->kind, b->kind)
                                                         ?: strcmp(a->file, b->file);
}

/* By the first line or offset in which they differ, be it decimal or hexadecimal. */
static int compare_places(const char *a, const char *b)
{
    size_t same = 0;

    while (a[same] && a[same] == b[same])
        same++;
    size_t a_end = same, b_end = same;

    while (isxdigit((unsigned char)a[a_end]))
        a_end++;
    while (isxdigit((unsigned char)b[b_end]))
        b_end++;
    return COMPARE(a_end, b_end) ?: strcmp(a, b);
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;

    return compare_families(a, b) ?: compare_places(a->name, b->name) ?: COMPARE(a->run, b->run);
}

static bool has_new_name(const struct entry *family, size_t index)
{
    return index && strcmp(family[index].name, family[index - 1].name) != 0;
}

static enum matching matching_of(const struct entry *family, size_t size, size_t *counts,
                                 size_t runs, bool is_one_build)
{
    size_t names = 1, fewest = SIZE_MAX, most = 0;

    if (strcmp(family->kind, "unannotated") != 0)
        return AS_ONE;
    memset(counts, 0, runs * sizeof *counts);
    for (size_t i = 0; i < size; i++) {
        names += has_new_name(family, i);
        counts[family[i].run]++;
    }
    for (size_t run = 0; run < runs; run++) {
        fewest = counts[run] ? MIN(fewest, counts[run]) : fewest;
        most = MAX(most, counts[run]);
    }
    return is_one_build || names == most ? BY_NAME : fewest == most ? BY_ORDER : AS_ONE;
}

static json_t *with_sums(json_t *sum, json_t *more)
{
    const char *key;
    json_t *value;

    json_object_foreach(more, key, value) if (json_is_integer(value)) sum =
        with_field(sum, key, time_or_null(number_at(sum, key) + json_number_value(value)));
    return sum;
}

static bool place(json_t *things, size_t index, const struct entry *entry, const char *name,
                  size_t runs)
{
    if (index == json_array_size(things)) {
        json_t *nulls = json_array();

        for (size_t run = 0; run < runs; run++)
            nulls = with_item(nulls, json_null());
        if (json_array_append_new(things, nulls) != 0)
            return false;
    }
    json_t *rows = json_array_get(things, index), *row = json_array_get(rows, entry->run);

    row = json_is_null(row) ? with_field(json_copy(entry->row), "name", any_string(name))
                            : with_sums(json_incref(row), entry->row);
    return json_array_set_new(rows, entry->run, row) == 0;
}

static bool place_family(json_t *things, const struct entry *family, size_t size, size_t *counts,
                         size_t runs, bool is_one_build)
{
    enum matching matching = matching_of(family, size, counts, runs, is_one_build);
    size_t first = json_array_size(things), names = 0;

    memset(counts, 0, runs * sizeof *counts);
    for (size_t i = 0; i < size; i++) {
        const struct entry *entry = &family[i];

        names += has_new_name(family, i);
        size_t offset = matching == BY_NAME    ? names
                        : matching == BY_ORDER ? counts[entry->run]++
                                               : 0;

        if (!place(things, first + offset, entry,
                   matching == AS_ONE ? entry->steady_name : entry->name, runs))
            return false;
    }
    return true;
}

typedef ARRAY(struct entry) entry_list;

static bool add_entries(entry_list *entries, const json_t *rows, size_t run)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        char *steady = strdup(text_at(row, "name"));

        if (!steady ||
            !ARRAY_PUSH(*entries, (struct entry){row, text_at(row, "name"), text_at(row, "kind"),
                                                 text_at(row, "file"), steady, run})) {
            free(steady);
            return false;
        }
        make_code_name_steady(steady);
    }
    return true;
}

json_t *pair_rows(const json_t *lists, bool is_one_build)
{
    size_t runs = json_array_size(lists), *counts = calloc(runs + 1, sizeof *counts);
    entry_list entries = {0};
    json_t *things = json_array();
    bool is_well = lists && counts && things;

    for (size_t run = 0; is_well && run < runs; run++)
        is_well = add_entries(&entries, json_array_get(lists, run), run);
    if (entries.count)
        qsort(entries.items, entries.count, sizeof *entries.items, compare_entries);
    for (size_t first = 0, end = 0; is_well && first < entries.count; first = end) {
        while (end < entries.count && !compare_families(&entries.items[first], &entries.items[end]))
            end++;
        is_well =
            place_family(things, entries.items + first, end - first, counts, runs, is_one_build);
    }
    for (size_t i = 0; i < entries.count; i++)
        free(entries.items[i].steady_name);
    ARRAY_FREE(entries);
    free(counts);
    return is_well ? things : with_item(things, NULL);
}

const json_t *latest_row(const json_t *rows)
{
    size_t run = json_array_size(rows) - 1;

    while (run && json_is_null(json_array_get(rows, run)))
        run--;
    return json_array_get(rows, run);
}

struct weighed_row {
    double weight;
    size_t index;
};

static int compare_weights(const void *left, const void *right)
{
    const struct weighed_row *a = left, *b = right;

    return COMPARE(b->weight, a->weight) ?: COMPARE(a->index, b->index);
}

json_t *heaviest_first(json_t *rows, double (*weight_of)(const json_t *row))
{
    size_t count = json_array_size(rows);
    struct weighed_row *order = rows ? calloc(count + 1, sizeof *order) : NULL;

    if (!order)
        return with_item(rows, NULL);
    json_t *sorted = json_array();

    for (size_t i = 0; i < count; i++)
        order[i] = (struct weighed_row){weight_of(json_array_get(rows, i)), i};
    qsort(order, count, sizeof *order, compare_weights);
    for (size_t i = 0; i < count; i++)
        sorted = with_item(sorted, json_incref(json_array_get(rows, order[i].index)));
    free(order);
    json_decref(rows);
    return sorted;
}
