#include "query/table.h"

#include "base/notice.h"
#include "base/utf8.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    SIZING_ROWS = 1000,
    WIDTH_LIMIT = 60
};

struct held_row {
    size_t number;
    struct cell cells[]; /* followed by their texts */
};

void table_add_columns(struct table *table, const char *names)
{
    for (int length; *names && table->column_count < COLUMN_LIMIT; names += strspn(names, " ")) {
        length = (int)strcspn(names, " ");
        snprintf(table->columns[table->column_count++].name, COLUMN_NAME_SIZE, "%.*s", length,
                 names);
        names += length;
    }
}

/* A text table shows times with their units. */
static size_t length_without_unit(const char *name)
{
    size_t length = strlen(name);

    return length > 3 && strcmp(name + length - 3, "_ns") == 0 ? length - 3 : length;
}

bool table_start(struct table *table)
{
    static char output_buffer[64 * 1024];
    const char *sort = table->options.sort;
    char names[COLUMN_LIMIT * (COLUMN_NAME_SIZE + 2)] = "", *at = names;

    if (!isatty(STDOUT_FILENO))
        setvbuf(stdout, output_buffer, _IOFBF, sizeof output_buffer);
    table->script_rows = (struct script_rows){table->options.format, table->columns,
                                              .column_count = table->column_count};
    if (!sort)
        return true;
    sort += *sort == '-';
    for (size_t i = 0; i < table->column_count; i++) {
        const char *name = table->columns[i].name;
        size_t length = length_without_unit(name);

        if (strcmp(sort, name) == 0 || (strncmp(sort, name, length) == 0 && !sort[length]))
            table->sort_column = &table->columns[i];
        at = stpcpy(stpcpy(at, i ? ", " : ""), name);
    }
    if (!table->sort_column)
        notice("--sort '%.200s': the columns are %s", table->options.sort, names);
    return table->sort_column;
}

static int compare_values(const struct cell *a, const struct cell *b)
{
    return cell_has_text(a)       ? COMPARE(strcmp(a->text, b->text), 0)
           : a->type >= CELL_REAL ? COMPARE(a->real, b->real)
                                  : COMPARE(a->integer, b->integer);
}

/* Null comes last in either direction. */
static int compare_rows(const void *left, const void *right, void *context)
{
    const struct held_row *a = *(struct held_row *const *)left;
    const struct held_row *b = *(struct held_row *const *)right;
    const struct table *table = context;
    ptrdiff_t column = table->sort_column - table->columns;
    const struct cell *x = &a->cells[column], *y = &b->cells[column];
    int order = x->type != y->type ? COMPARE(y->type, x->type)
                                   : compare_values(x, y) * (*table->options.sort == '-' ? -1 : 1);

    return order ? order : COMPARE(a->number, b->number);
}

static void keep_first(struct table *table, size_t count)
{
    while (table->held.count > count)
        free(table->held.items[--table->held.count]);
}

static void sort_held(struct table *table)
{
    if (table->held.count)
        qsort_r(table->held.items, table->held.count, sizeof *table->held.items, compare_rows,
                table);
    keep_first(table, table->options.limit ? table->options.limit : SIZE_MAX);
}

static void hold(struct table *table, const struct cell *cells)
{
    size_t size = sizeof(struct held_row) + table->column_count * sizeof *cells;

    for (size_t i = 0; i < table->column_count; i++)
        size += cell_has_text(&cells[i]) ? strlen(cells[i].text) + 1 : 0;
    struct held_row *row = malloc(size);
    if (!row || !ARRAY_PUSH(table->held, row)) {
        free(row);
        table->out_of_memory = true;
        return;
    }
    char *at = (char *)(row->cells + table->column_count);

    row->number = table->added;
    for (size_t i = 0; i < table->column_count; i++) {
        row->cells[i] = cells[i];
        if (cell_has_text(&cells[i])) {
            row->cells[i].text = at;
            at = stpcpy(at, cells[i].text) + 1;
        }
    }
}

static const char *written(struct table *table, const struct cell *cell)
{
    size_t length = cell_has_text(cell) ? strlen(cell->text) : 0;

    table->out_of_memory |= !ARRAY_RESERVE(table->text, CELL_ROOM(length));
    if (table->out_of_memory)
        return "";
    *put_cell(table->text.items, cell, table->options.format) = '\0';
    return table->text.items;
}

/* Returns the size of the first `*width` characters, and lowers that to as many as there are. */
static size_t measure(const char *text, size_t *width)
{
    size_t size = 0, count = 0;

    for (; text[size] && count < *width; count++)
        while (utf8_is_continuation(text[++size]))
            continue;
    *width = count;
    return size;
}

static void print_aligned(struct table *table, size_t index, const char *text)
{
    struct column *column = &table->columns[index];
    bool is_first = true, is_last = true;

    if (column->is_hidden)
        return;
    for (size_t i = 0; i < table->column_count; i++) {
        is_first &= i >= index || table->columns[i].is_hidden;
        is_last &= i <= index || table->columns[i].is_hidden;
    }
    size_t width = is_last ? SIZE_MAX : WIDTH_LIMIT, size = measure(text, &width);
    const char *rest = text[size] ? "..." : "";

    /* The end of a path says more than its start. */
    const char *start = "";
    if (*rest && *text == '/') {
        size_t all = SIZE_MAX;

        measure(text, &all);
        text += measure(text, &(size_t){all - (WIDTH_LIMIT - 3)});
        size = strlen(text);
        start = rest;
        rest = "";
    } else if (*rest) {
        size = measure(text, &(size_t){WIDTH_LIMIT - 3});
    }
    column->width = MAX(column->width, MIN(width, WIDTH_LIMIT));
    int padding = (int)(column->width - MIN(width, column->width));

    printf("%*s%s%.*s%s%*s", (is_first ? 0 : 2) + (column->has_text ? 0 : padding), "", start,
           (int)size, text, rest, column->has_text && !is_last ? padding : 0, "");
}

static void print_heading(struct table *table)
{
    for (size_t i = 0; i < table->column_count && table->options.format != TABLE_JSON; i++) {
        char name[COLUMN_NAME_SIZE];

        memcpy(name, table->columns[i].name, sizeof name);
        if (table->options.format == TABLE_CSV) {
            printf("%s%s", i ? "," : "", name);
        } else {
            name[length_without_unit(name)] = '\0';
            print_aligned(table, i, name);
        }
    }
    fputs((const char *[]){"\n", "[", "\r\n"}[table->options.format], stdout);
}

/* The columns before the stack become its outermost frames. */
static void print_folded(struct table *table, const struct cell *cells)
{
    size_t stack = table->column_count - 2;

    for (size_t i = 0; i < stack; i++)
        if (cells[i].type != CELL_NULL)
            printf("%s %s;", table->columns[i].name, written(table, &cells[i]));
    printf("%s %lld\n", written(table, &cells[stack]), (long long)cells[stack + 1].integer);
}

static void print_row(struct table *table, const struct cell *cells)
{
    if (table->options.is_folded) {
        print_folded(table, cells);
        return;
    }
    if (!table->printed++)
        print_heading(table);
    if (table->options.format != TABLE_TEXT) {
        table->out_of_memory |= !script_rows_add(&table->script_rows, cells);
        return;
    }
    for (size_t i = 0; i < table->column_count; i++)
        print_aligned(table, i, written(table, &cells[i]));
    putchar('\n');
}

/* Once all rows are known, a column that is null in each of them is left out. */
static void size_columns(struct table *table, bool is_complete)
{
    for (size_t i = 0; i < table->column_count; i++) {
        struct column *column = &table->columns[i];

        for (size_t row = 0; row < table->held.count; row++) {
            const struct cell *cell = &table->held.items[row]->cells[i];
            size_t width = WIDTH_LIMIT;

            measure(written(table, cell), &width);
            column->width = MAX(column->width, width);
            column->has_values |= cell->type != CELL_NULL;
            column->has_text |= cell_has_text(cell);
        }
        column->is_hidden = is_complete && table->held.count && !column->has_values;
        column->has_text |= !column->has_values;
    }
}

static void print_held(struct table *table, bool is_complete)
{
    if (table->options.format == TABLE_TEXT && !table->printed)
        size_columns(table, is_complete);
    for (size_t i = 0; i < table->held.count; i++)
        print_row(table, table->held.items[i]->cells);
    keep_first(table, 0);
}

bool table_wants_rows(const struct table *table)
{
    return !table->out_of_memory &&
           (table->sort_column || !table->options.limit || table->added < table->options.limit);
}

void table_add(struct table *table, const struct cell *cells)
{
    size_t limit = table->options.limit;

    if (!table_wants_rows(table))
        return;
    if (table->sort_column || (table->options.format == TABLE_TEXT && !table->printed))
        hold(table, cells);
    else
        print_row(table, cells);
    table->added++;
    if (table->held.count < SIZING_ROWS)
        return;
    if (!table->sort_column)
        print_held(table, false);
    else if (limit && table->held.count / 2 >= limit)
        sort_held(table);
}

void table_finish(struct table *table)
{
    if (table->sort_column)
        sort_held(table);
    print_held(table, true);
    table->out_of_memory |= !script_rows_flush(&table->script_rows);
    if (!table->printed && !table->options.is_folded)
        print_heading(table);
    if (table->options.format == TABLE_JSON && !table->out_of_memory)
        puts(table->printed ? "\n]" : "]");
}

void table_free(struct table *table)
{
    keep_first(table, 0);
    ARRAY_FREE(table->held);
    ARRAY_FREE(table->text);
    table->out_of_memory |= !script_rows_flush(&table->script_rows);
    script_rows_free(&table->script_rows);
}
