/* What a process says of itself: names, metadata, coordinates, its command line and its host. */
#ifndef RANKWEAVE_RECORD_FACTS_H
#define RANKWEAVE_RECORD_FACTS_H

#include "base/spool_format.h"

const char *facts_program(void);
/* The name that the program gave the calling thread, or else the system's. */
void facts_thread_name(char name[THREAD_NAME_SIZE]);
/* Call with the session lock held. */
void facts_define_all(void);
/* A child has the parent's coordinates, but not its names or metadata. */
void facts_reset_in_child(void);

#endif
