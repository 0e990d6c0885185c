/* Makes a temporary trace of each OTF2 archive, so that it is read like any trace of ours. */
#ifndef RANKWEAVE_INPUT_ARCHIVES_H
#define RANKWEAVE_INPUT_ARCHIVES_H

#include "input/traces/trace_set.h"

/* By its name, or by its content if that says nothing. */
bool is_archive(const char *path);
bool has_archives(const struct trace_set *set);

/* A file that is an archive gets the descriptor of its trace, or else its problem. */
void convert_archives(struct trace_set *set);

#endif
