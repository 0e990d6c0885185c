/* Empties the kernel's buffers into the journal. */
#ifndef RANKWEAVE_SOURCES_SAMPLE_HARVEST_H
#define RANKWEAVE_SOURCES_SAMPLE_HARVEST_H

#include "sources/sample/threads.h"

/* Takes all threads' records up to `now_ns`, in order of time, and returns how many. With
 * `is_last`, it then writes that the threads are no longer seen. */
size_t harvest(const thread_list *threads, struct plan *plan, uint64_t now_ns, bool is_last);
void harvest_free(bool is_forked_child);

#endif
