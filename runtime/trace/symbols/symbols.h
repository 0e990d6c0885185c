/* Puts names to the locations of a spool, from the files on this host. Any thread may call these.
 * Answers are shared by all spools, and last as long as the process. */
#ifndef RANKWEAVE_TRACE_SYMBOLS_SYMBOLS_H
#define RANKWEAVE_TRACE_SYMBOLS_SYMBOLS_H

#include "base/compiler.h"
#include "spool/reader/code.h"

/* A text that is not known is "", and a line 0. Equal texts are the same pointer. */
struct frame {
    const char *function; /* never "": with no symbol it is "IMAGE+0xOFFSET", or "(unknown)" */
    const char *file;     /* of the instruction; in an outer frame, of the inlined call */
    const char *function_file;
    const char *image; /* its path */
    uint32_t line, function_line;
};

/* At least one, innermost first. All but the last were inlined. */
struct frames {
    size_t count;
    uint64_t nameless_start; /* the offset at which a function without a symbol starts, or 0 */
    struct frame items[];
};

/* NULL when memory runs out. A spool reader's code is `file.definitions.code`. */
MUST_CHECK const struct frames *symbols_resolve(const struct code *code, uint64_t location);

/* These two let one process read a file for others. The first is also NULL if it cannot be read. */
const struct frames *symbols_resolve_for_other(const struct image *image, uint64_t offset);
/* `given` has the texts of all its frames. False when memory runs out. */
MUST_CHECK bool symbols_learn(const struct image *image, uint64_t offset,
                              const struct frames *given);

/* Frees the files that were opened, which may be large. Call it after a batch of locations. */
void symbols_close_files(void);

/* Silences the warning about a changed or missing file, which all ranks of a job would give. */
void symbols_keep_quiet(void);

#endif
