/* Makes a linker's name of a function into the one that its source has. */
#ifndef RANKWEAVE_TRACE_SYMBOLS_NAMES_H
#define RANKWEAVE_TRACE_SYMBOLS_NAMES_H

#include "spool/format/spool_format.h"

#include <stdbool.h>

/* Gives "ns::Grid<double>::exchange" for C++, with no parameters, and "module::procedure" for
 * Fortran. For any other symbol it is false, and only drops endings such as ".isra.0". */
bool name_from_symbol(const char *symbol, char name[SITE_TEXT_LIMIT]);

#endif
