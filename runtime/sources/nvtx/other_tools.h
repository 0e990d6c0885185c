/* NVTX serves one tool, and prefers the one that the variable names. `run` sets that unasked, so we
 * make way for a tool that NVTX would otherwise have found in the program. */
#ifndef RANKWEAVE_SOURCES_NVTX_OTHER_TOOLS_H
#define RANKWEAVE_SOURCES_NVTX_OTHER_TOOLS_H

/* The other tool's function of this name, or NULL. `caller` is any address in the module that is
 * starting NVTX. */
void *other_tools_entry(const char *name, const void *caller);

#endif
