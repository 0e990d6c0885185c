#include "query/cell_text.h"

#include "base/utf8.h"
#include "base/wording.h"

#include <inttypes.h>
#include <stdio.h>

static bool is_c1_control(const unsigned char *at)
{
    return at[0] == 0xc2 && at[1] >= 0x80 && at[1] <= 0x9f;
}

/* These would turn the rest of a line around. */
static bool sets_direction(const unsigned char *at)
{
    return at[0] == 0xe2 && ((at[1] == 0x80 && at[2] >= 0xaa && at[2] <= 0xae) ||
                             (at[1] == 0x81 && at[2] >= 0xa6 && at[2] <= 0xa9));
}

/* Copies one character, or '?' for one that is not safe to show. */
static char *put_character(char *at, const char **text)
{
    const unsigned char *next = (const unsigned char *)*text;
    size_t length = utf8_character_size(*text);

    *text += length ? length : 1;
    if (!length || *next < ' ' || *next == 0x7f || is_c1_control(next) || sets_direction(next))
        return PUT_LITERAL(at, "?");
    return mempcpy(at, next, length);
}

static bool starts_formula(const char *text)
{
    static const char *const signs[] = {"=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20"};

    while (*text == ' ' || *text == '"')
        text++;
    if (*text >= 'A' && *text < 0x7f)
        return false;
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
        if (strncmp(text, signs[i], strlen(signs[i])) == 0)
            return true;
    return false;
}

/* In many locales a spreadsheet starts a new cell at a semicolon, whatever the quotes say. */
static char *put_csv_text(char *at, const char *text)
{
    *at++ = '"';
    for (bool starts_cell = true; *text;) {
        if (starts_cell && starts_formula(text))
            *at++ = '\'';
        for (char next; (next = *text) >= ' ' && next < 0x7f && next != ';'; text++) {
            memset(at, next, 2);
            at += 1 + (next == '"');
        }
        starts_cell = *text == ';';
        if (*text)
            at = put_character(at, &text);
    }
    return PUT_LITERAL(at, "\"");
}

/* JSON allows the second range of control characters as they are, but terminals obey them. */
static char *put_json_without_controls(char *at, const char *json)
{
    for (const unsigned char *next = (const unsigned char *)json; *next; next++) {
        if (is_c1_control(next))
            at += sprintf(at, "\\u%04x", *++next);
        else
            *at++ = (char)*next;
    }
    return at;
}

static char *put_real(char *at, double number, enum table_format format)
{
    int length = snprintf(at, NUMBER_ROOM, "%.*g", format == TABLE_TEXT ? 6 : 15, number);

    if (format == TABLE_TEXT)
        return at + length;
    if (strtod(at, NULL) != number)
        length = snprintf(at, NUMBER_ROOM, "%.17g", number);
    return strpbrk(at, ".e") ? at + length : PUT_LITERAL(at + length, ".0");
}

static char *put_moment_or_duration(char *at, const struct cell *cell)
{
    uint64_t ns = cell->integer < 0 ? -(uint64_t)cell->integer : (uint64_t)cell->integer;

    if (cell->integer < 0)
        *at++ = '-';
    if (cell->type == CELL_DURATION)
        return stpcpy(at, duration(ns).text);
    return at + sprintf(at, "%" PRIu64 ".%09" PRIu64 " s", ns / 1000000000, ns % 1000000000);
}

ALWAYS_INLINE char *put_plain_value(char *at, const struct cell *cell, enum table_format format)
{
    switch (cell->type) {
    case CELL_NULL:
        return format == TABLE_JSON   ? PUT_LITERAL(at, "null")
               : format == TABLE_TEXT ? PUT_LITERAL(at, "-")
                                      : at;
    case CELL_BOOL:
        return cell->integer ? PUT_LITERAL(at, "true") : PUT_LITERAL(at, "false");
    case CELL_SHARE:
        return format == TABLE_TEXT ? at + snprintf(at, NUMBER_ROOM, "%.1f%%", 100 * cell->real)
                                    : put_real(at, cell->real, format);
    case CELL_REAL:
        return put_real(at, cell->real, format);
    default:
        return format == TABLE_TEXT && cell->type != CELL_INTEGER ? put_moment_or_duration(at, cell)
                                                                  : put_integer(at, cell->integer);
    }
}

char *put_cell(char *at, const struct cell *cell, enum table_format format)
{
    if (!cell_has_text(cell))
        return put_plain_value(at, cell, format);
    if (format == TABLE_CSV)
        return put_csv_text(at, cell->text);
    if (format == TABLE_TEXT) {
        for (const char *text = cell->text; *text;)
            at = put_character(at, &text);
        return at;
    }
    if (cell->type == CELL_JSON)
        return put_json_without_controls(at, cell->text);
    char *quoted = at + JSON_STRING_SIZE(strlen(cell->text));

    *put_string(quoted, cell->text) = '\0';
    return put_json_without_controls(at, quoted);
}
