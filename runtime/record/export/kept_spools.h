/* Tells the user that spools are kept in place of a trace, and which command makes the trace.
 * `reason` is why there is none. Without a stderr, a note in place of the trace says it. */
#ifndef RANKWEAVE_RECORD_EXPORT_KEPT_SPOOLS_H
#define RANKWEAVE_RECORD_EXPORT_KEPT_SPOOLS_H

#include "base/compiler.h"

#include <stdbool.h>

void kept_spools_explain(const char *reason) PRIVATE_EXPORT(kept_spools_explain);
/* With `has_default_name`, the command names no output, and so replaces nothing. */
void kept_spools_explain_for(const char *reason, bool has_default_name);
/* For when every rank has the same news: only the first one in each spool folder speaks. */
void kept_spools_explain_once(const char *reason) PRIVATE_EXPORT(kept_spools_explain_once);

#endif
