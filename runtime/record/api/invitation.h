/* The text that tells a process what a fork would have: which trace it is part of. */
#ifndef RANKWEAVE_RECORD_API_INVITATION_H
#define RANKWEAVE_RECORD_API_INVITATION_H

#include "record/export/destination.h"
#include "record/state.h"

/* Call with the session lock held. The caller frees it. NULL when memory runs out. */
MUST_CHECK char *invitation_write(const struct destination *destination);
/* Changes only those parts of `identity` that the environment does not give. */
void invitation_read(const char *at, struct destination *destination, struct identity *identity,
                     char roster[PATH_MAX], char categories[SETTING_TEXT_SIZE]);

#endif
