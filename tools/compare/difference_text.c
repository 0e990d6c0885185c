/* A difference on the terminal, and its tables for scripts. */
#include "compare/difference.h"
#include "compare/figures.h"
#include "report/report_lines.h"
#include "terminal/printing.h"

#include <stdio.h>
#include <string.h>

#define CHANGE_FORMAT "%9s %9s %10s %8s"
#define CHANGE_HEADING "A", "B", "change", ""
#define CHANGE_OF(row)                                                              \
    time_text(figure_at(row, "a_ns")).text, time_text(figure_at(row, "b_ns")).text, \
        change_text(figure_at(row, "change_ns")).text, relative_change(row).text

static struct text relative_change(const json_t *row)
{
    const char *only_in = text_at(row, "only_in");

    return !*only_in         ? percent_text(figure_at(row, "change_percent"))
           : *only_in == 'a' ? (struct text){"gone"}
                             : (struct text){"new"};
}

static void print_side(const char *title, const json_t *run)
{
    print_line("%s: %s, %s%s%s", title, text_at(run, "input"), text_at(run, "selection"),
               has_value(run, "selection") ? " of " : "",
               counted((uint64_t)integer_at(run, "world_size"), "rank").text);
}

static bool is_worth_a_line(const json_t *difference, const json_t *time)
{
    const char *name = text_at(time, "name");
    double longer_ns = MAX(number_at(time, "a_ns"), number_at(time, "b_ns"));

    if (is_true_at(time, "over_limit"))
        return true;
    if (strcmp(name, "busy") == 0)
        return strcmp(text_at(difference, "decided_by"), name) == 0;
    if (strcmp(name, "unmatched") == 0)
        return longer_ns >
               NOTABLE_SHARE * number_at(difference_time(difference, "elapsed"), "a_ns");
    return longer_ns > 0 || (strcmp(name, "io") != 0 && strcmp(name, "step") != 0);
}

void difference_print_times(const json_t *difference)
{
    const json_t *times = json_object_get(difference, "times");
    const json_t *notes = json_object_get(difference, "notes");

    print_wrapped(NULL, "%s", text_at(difference, "text"));
    printf("\n%-14s %9s %9s %10s\n", "time of a rank", "A", "B", "change");
    for (size_t i = 0; i < json_array_size(times); i++) {
        const json_t *time = json_array_get(times, i);

        if (is_worth_a_line(difference, time))
            printf("%-14s " CHANGE_FORMAT "%s\n", text_at(time, "name"), CHANGE_OF(time),
                   is_true_at(time, "over_limit") ? "  over the limit" : "");
    }
    putchar('\n');
    print_side("A", json_object_get(difference, "a"));
    print_side("B", json_object_get(difference, "b"));
    for (size_t i = 0; i < json_array_size(notes); i++)
        print_wrapped(NULL, "%s", json_string_value(json_array_get(notes, i)));
}

void difference_print_title(const char *title, const char *table, size_t shown, size_t all)
{
    printf("\n%s", title);
    if (shown < all)
        printf(" (%zu of %zu; --table %s has all)", shown, all, table);
    puts(":");
}

struct listing {
    const char *table, *title;
    const char *headings[2], *keys[2]; /* of a further time of each side */
};

static void print_listing(const json_t *difference, const struct listing *listing, size_t limit)
{
    const json_t *rows = json_object_get(difference, listing->table);
    size_t shown = MIN(json_array_size(rows), limit);

    if (!shown)
        return;
    difference_print_title(listing->title, listing->table, shown, json_array_size(rows));
    printf(CHANGE_FORMAT " %10s %10s  name\n", CHANGE_HEADING, listing->headings[0],
           listing->headings[1]);
    for (size_t i = 0; i < shown; i++) {
        const json_t *row = json_array_get(rows, i);
        const char *file = text_at(row, "file");

        print_line(CHANGE_FORMAT " %10s %10s  %.400s%s%.100s%s", CHANGE_OF(row),
                   time_text(figure_at(row, listing->keys[0])).text,
                   time_text(figure_at(row, listing->keys[1])).text, text_at(row, "name"),
                   *file ? " (" : "", file, *file ? ")" : "");
    }
}

void difference_print_places(const json_t *difference, size_t limit)
{
    static const struct listing listings[] = {
        {"regions",
         "Regions, for a rank and on the critical path",
         {"path in A", "path in B"},
         {"a_path_ns", "b_path_ns"}},
        {"functions",
         "Sampled functions of a rank, alone and with callees",
         {"total in A", "total in B"},
         {"a_total_ns", "b_total_ns"}}};

    for (size_t i = 0; i < COUNT_OF(listings); i++)
        print_listing(difference, &listings[i], limit);
}

static struct cell cell_at(const json_t *row, const char *key)
{
    const json_t *value = json_object_get(row, key);

    if (json_is_integer(value))
        return strstr(key, "_ns") ? DURATION_CELL(json_integer_value(value))
                                  : INTEGER_CELL(json_integer_value(value));
    return json_is_real(value)      ? real_cell(json_real_value(value))
           : json_is_boolean(value) ? BOOL_CELL(json_is_true(value))
                                    : text_cell(json_string_value(value));
}

bool difference_print_table(const json_t *rows, struct table *table)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        struct cell cells[COLUMN_LIMIT];

        for (size_t column = 0; column < table->column_count; column++)
            cells[column] = cell_at(json_array_get(rows, i), table->columns[column].name);
        table_add(table, cells);
    }
    if (!table->out_of_memory)
        table_finish(table);
    return !table->out_of_memory;
}
