#include "report/report_lines.h"

#include "base/notice.h"
#include "trace/json_text/json_values.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    WIDTH = 100
};

void print_wrapped(const char *title, const char *format, ...)
{
    char text[ERROR_SIZE];
    int indent = title ? 15 : 0;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    make_printable(text);
    for (const char *at = text; *at; title = "") {
        size_t length = strlen(at), room = (size_t)(WIDTH - indent);
        const char *space = length > room ? memrchr(at, ' ', room + 1) : NULL;

        length = space && space > at ? (size_t)(space - at)
                 : length > room     ? 1 + strcspn(at + 1, " ")
                                     : length;
        printf("%-*s%.*s\n", indent, title ? title : "", (int)length, at);
        at += length + (at[length] == ' ');
    }
}

struct text time_at(const json_t *object, const char *key)
{
    return json_is_integer(json_object_get(object, key))
               ? duration((uint64_t)integer_at(object, key))
               : (struct text){"-"};
}

double percent(int64_t part, int64_t whole)
{
    return whole > 0 ? 100 * (double)part / (double)whole : 0;
}
