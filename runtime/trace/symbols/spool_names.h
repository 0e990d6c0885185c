/* Puts names to what a spool's own events say of code. */
#ifndef RANKWEAVE_TRACE_SYMBOLS_SPOOL_NAMES_H
#define RANKWEAVE_TRACE_SYMBOLS_SPOOL_NAMES_H

#include "base/compiler.h"
#include "spool/reader/code.h"
#include "trace/model/reader.h"

/* Gives the sites of a spool reader's calls their function, file and line, and its events their
 * stacks. False when memory runs out. */
MUST_CHECK bool name_spool_code(struct reader *spool);

/* A stack_describer: one line for each frame, innermost first. */
MUST_CHECK char *describe_stack(const struct code *code, uint32_t stack);

#endif
