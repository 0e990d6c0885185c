/* What other events need to know of the calling thread's spans. */
#ifndef RANKWEAVE_RECORD_API_SPAN_H
#define RANKWEAVE_RECORD_API_SPAN_H

#include <stdbool.h>

/* Whether the filter has left out the innermost one. */
bool span_is_skipped(void);

#endif
