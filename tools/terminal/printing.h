/* What the commands print on the standard output. */
#ifndef RANKWEAVE_TERMINAL_PRINTING_H
#define RANKWEAVE_TERMINAL_PRINTING_H

#include "base/compiler.h"

/* Prints a line on stdout, with control characters shown as '?'. */
void print_line(const char *format, ...) PRINTF_LIKE(1);

/* If `path` is the standard output, what is printed from now on goes to the standard error. */
void keep_printing_out_of(const char *path);

#endif
