/* Sentences that are kept in an answer, to be printed or put on a page later. */
#ifndef RANKWEAVE_QUERY_SENTENCE_H
#define RANKWEAVE_QUERY_SENTENCE_H

#include "base/notice.h"
#include "trace/json_text/json_values.h"

#include <stdarg.h>
#include <stdio.h>

/* NULL when memory runs out. */
PRINTF_LIKE(1) static inline json_t *sentence_of(const char *format, ...)
{
    char text[ERROR_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return any_string(text);
}

#endif
