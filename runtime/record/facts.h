/* What a process says of itself: names, metadata, coordinates, its command line and its host. */
#ifndef RANKWEAVE_RECORD_FACTS_H
#define RANKWEAVE_RECORD_FACTS_H

#include <rankweave.h>

#include "base/compiler.h"

/* Sets fields of the rank in the trace's description. They last as long as the session. */
void facts_add(const rankweave_arg *added, size_t count) PRIVATE_EXPORT(facts_add);

/* Has every later session say that POSIX and stdio calls are recorded. */
void facts_expect_file_calls(void) PRIVATE_EXPORT(facts_expect_file_calls);

/* Call these with the session lock held. The first two are the halves of facts_add(). */
void facts_set(rankweave_arg fact);
void facts_write(void);
void facts_define_all(void);
/* A child has the parent's coordinates, but not its names or metadata. */
void facts_reset_in_child(void);

#endif
