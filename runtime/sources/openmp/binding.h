/* Finds the runtime that a caller would have reached without us. A process may have several, as
 * when each of two Python wheels brings a renamed libgomp, and a call that went to another one than
 * the caller's other calls would give wrong results. */
#ifndef RANKWEAVE_SOURCES_OPENMP_BINDING_H
#define RANKWEAVE_SOURCES_OPENMP_BINDING_H

#include "sources/openmp/gomp_functions.h"
#include "sources/openmp/loaded_file.h"

/* It lasts as long as the process, and so does its library. */
struct runtime {
    void *functions[GOMP_FUNCTION_COUNT]; /* NULL for those that it lacks */
    bool reports_itself;                  /* through OMPT, also for calls of libgomp's functions */
    struct loaded_file file;
    const struct runtime *older;
};

/* The runtime that has some of the file's calls already, or NULL. */
const struct runtime *binding_established(const struct loaded_file *caller);
/* The one that the loader would choose for the file now. It is never NULL, but may be empty. */
const struct runtime *binding_choose(const struct loaded_file *caller);

/* The OMPT tool's entry that a runtime would have found without us, or NULL. */
void *binding_other_tool(void);

/* Changes when a library may have been unloaded, so that another may have its addresses. */
extern unsigned binding_generation HIDDEN;

#endif
