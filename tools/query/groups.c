#include "query/groups.h"

#include "base/hash.h"

#include <string.h>

void place_add_columns(struct table *table, unsigned grouping)
{
    if (grouping & BY_RANK)
        table_add_columns(table, "rank label");
    if (grouping & BY_HOST)
        table_add_columns(table, "host");
    for (enum axis axis = 0; axis < AXIS_COUNT; axis++)
        if (grouping >> axis & 1)
            table_add_columns(table, axis_name(axis));
    if (grouping & BY_THREAD)
        table_add_columns(table, "thread");
    if (grouping & BY_FRAME)
        table_add_columns(table, "frame");
}

struct cell *place_cells(struct cell *cells, unsigned grouping, const struct group_row *row)
{
    const struct run_rank *rank = row->rank;

    if (grouping & BY_RANK) {
        *cells++ = INTEGER_CELL(rank->process->rank);
        *cells++ = text_cell(rank->label_text);
    }
    if (grouping & BY_HOST)
        *cells++ = text_cell(rank->process->host);
    for (enum axis axis = 0; axis < AXIS_COUNT; axis++)
        if (grouping >> axis & 1)
            *cells++ = known_cell(rank->label.coordinate[axis]);
    if (grouping & BY_THREAD)
        *cells++ = text_cell(row->thread);
    if (grouping & BY_FRAME)
        *cells++ = known_cell(row->frame);
    return cells;
}

static uint64_t key_of(unsigned grouping, const struct run_rank *rank, const struct item *item,
                       int64_t frame, uint64_t hash)
{
    if (!grouping)
        return hash;
    if (grouping & BY_FRAME)
        hash = hash_add(hash, (uint64_t)frame);
    if (grouping & BY_RANK)
        hash = hash_add(hash, (uint64_t)rank->process->rank);
    else if (grouping & BY_HOST)
        hash = hash_add_text(hash, rank->process->host);
    for (enum axis axis = 0; axis < AXIS_COUNT; axis++)
        if (grouping >> axis & 1)
            hash = hash_add(hash, (uint64_t)rank->label.coordinate[axis]);
    return item && grouping & BY_THREAD ? hash_add(hash, item->thread->hash) : hash;
}

static void free_text(const char *text)
{
    if (text && *text)
        free((char *)text);
}

static bool set_text(const char **text, const char *given)
{
    const char *copy = *given ? strdup(given) : "";

    if (copy) {
        free_text(*text);
        *text = copy;
    }
    return copy;
}

static void free_row(struct group_row *row)
{
    if (!row)
        return;
    free_text(row->thread);
    free_text(row->part);
    distribution_free(&row->durations);
    free(row);
}

bool group_row_set_part(struct group_row *row, const char *part)
{
    return set_text(&row->part, part);
}

void *groups_row(struct groups *groups, const struct walk *walk, const struct item *item,
                 uint64_t subject, const char *part)
{
    int64_t frame =
        groups->grouping & BY_FRAME && item ? walk_step_at(walk, item->start_ns) : UNKNOWN;
    uint64_t *index =
        map_insert(&groups->indexes, key_of(groups->grouping, walk->rank, item, frame, subject));

    if (!index || *index)
        return index ? groups->rows.items[*index - 1] : NULL;
    struct group_row *row = calloc(1, groups->row_size);

    if (!row || !ARRAY_PUSH(groups->rows, row)) {
        free(row);
        return NULL;
    }
    *index = groups->rows.count;
    row->rank = walk->rank;
    row->frame = frame;
    row->source = item ? item->site->source : NULL;
    row->name = item ? item->site->name : "";
    row->category = item ? item->site->category : "";
    return set_text(&row->thread, item && groups->grouping & BY_THREAD ? item->thread->name : "") &&
                   set_text(&row->part, part ? part : "")
               ? row
               : NULL;
}

bool groups_take_over(struct groups *groups, struct groups *more, row_adder *add)
{
    if (!map_reserve(&groups->indexes, more->indexes.count) ||
        !ARRAY_RESERVE(groups->rows, groups->rows.count + more->rows.count))
        return false;
    for (size_t i = 0; i < more->indexes.capacity; i++) {
        const struct map_entry *entry = &more->indexes.entries[i];

        if (!entry->used)
            continue;
        uint64_t *index = map_insert(&groups->indexes, entry->key);
        struct group_row **other = &more->rows.items[entry->value - 1], *taken = *other;

        if (!index)
            return false;
        if (!*index)
            groups->rows.items[(*index = ++groups->rows.count) - 1] = NULL;
        struct group_row **own = &groups->rows.items[*index - 1];

        if (!*own || taken->rank < (*own)->rank) {
            *other = *own;
            *own = taken;
        }
        if (*other && !add(*own, *other))
            return false;
    }
    return true;
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct group_row *a = *(struct group_row *const *)left;
    const struct group_row *b = *(struct group_row *const *)right;
    const struct groups *groups = context;
    struct cell x[PLACE_CELL_LIMIT], y[PLACE_CELL_LIMIT];
    ptrdiff_t count = place_cells(x, groups->grouping, a) - x;
    int order = 0;

    place_cells(y, groups->grouping, b);
    for (ptrdiff_t i = 0; !order && i < count; i++)
        order = x[i].type != y[i].type ? COMPARE(y[i].type, x[i].type)
                : cell_has_text(&x[i]) ? strverscmp(x[i].text, y[i].text)
                                       : COMPARE(x[i].integer, y[i].integer);
    return order ?: strcmp(a->name, b->name) ?: strcmp(a->category, b->category)
                                                    ?: strverscmp(a->part, b->part);
}

void groups_sort(struct groups *groups)
{
    map_free(&groups->indexes);
    if (groups->rows.count)
        qsort_r(groups->rows.items, groups->rows.count, sizeof *groups->rows.items, compare_rows,
                groups);
}

void groups_free(struct groups *groups)
{
    for (size_t i = 0; i < groups->rows.count; i++)
        free_row(groups->rows.items[i]);
    ARRAY_FREE(groups->rows);
    map_free(&groups->indexes);
}
