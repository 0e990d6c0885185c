/* Numbers in settings. */
#ifndef RANKWEAVE_BASE_NUMBERS_H
#define RANKWEAVE_BASE_NUMBERS_H

#include <ctype.h>
#include <stdbool.h>
#include <stddef.h>

/* Reads "12" or "1.5"; strtod would follow the program's locale. Returns the rest, or NULL. */
static inline const char *read_decimal(const char *text, double *number)
{
    double scale = 1;
    bool any_digit = false;

    for (*number = 0; isdigit((unsigned char)*text); text++, any_digit = true)
        *number = *number * 10 + (*text - '0');
    if (*text == '.')
        for (text++; isdigit((unsigned char)*text); text++, any_digit = true)
            *number += (*text - '0') * (scale /= 10);
    return any_digit ? text : NULL;
}

#endif
