/* What a language binding needs beyond the public header. It is built with the library, so these
 * may change between releases. */
#ifndef RANKWEAVE_RECORD_API_HOSTING_H
#define RANKWEAVE_RECORD_API_HOSTING_H

#include "base/compiler.h"

/* A text with which a process that this one starts by exec can join its trace, or NULL if there is
 * none to join. The caller frees it. */
MUST_CHECK char *hosting_invitation(void) PRIVATE_EXPORT(hosting_invitation);
/* Makes this process a child in that trace. Returns 0 or an errno value. */
MUST_CHECK int hosting_join(const char *invitation) PRIVATE_EXPORT(hosting_join);
/* Does now what would be done at exit, for a process that will leave by _exit(). */
void hosting_leave(void) PRIVATE_EXPORT(hosting_leave);
/* Names the program, in place of its interpreter, for the description and the default path. */
void hosting_set_program(const char *name) PRIVATE_EXPORT(hosting_set_program);

#endif
