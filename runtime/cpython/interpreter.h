/* A CPython interpreter, and its memory. Nothing here takes the GIL, calls Python or writes to it.
 */
#ifndef RANKWEAVE_CPYTHON_INTERPRETER_H
#define RANKWEAVE_CPYTHON_INTERPRETER_H

#include "base/compiler.h"
#include "cpython/layout.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/types.h>

enum {
    CPYTHON_PAGE_SIZE = 4096,
    CPYTHON_KEPT_PAGES = 6
};

/* Frames lie side by side, so one system call fetches many. */
struct cpython_pages {
    size_t fetched;
    uint64_t starts[CPYTHON_KEPT_PAGES];
    unsigned char bytes[CPYTHON_KEPT_PAGES][CPYTHON_PAGE_SIZE];
};

struct cpython {
    /* The kernel reads that process for us, so a wrong address cannot fault. With 0, memory is read
     * directly, which is safe only for the calling thread's own frames. */
    pid_t process;
    struct cpython_pages *pages; /* needed with a process */
    uint64_t runtime, code_type; /* the addresses of _PyRuntime and PyCode_Type */
    const struct cpython_layout *layout;
};

/* Sets the layout, given the other fields. False if the interpreter is none that we know. */
MUST_CHECK bool cpython_recognise(struct cpython *python, uint64_t version);

MUST_CHECK bool cpython_read(const struct cpython *python, uint64_t address, void *to, size_t size);
/* May answer from the pages that were fetched since they were last forgotten. */
MUST_CHECK bool cpython_read_paged(const struct cpython *python, uint64_t address, void *to,
                                   size_t size);
/* The same for a word. 0 if it cannot be read. */
uint64_t cpython_word(const struct cpython *python, uint64_t address);
void cpython_forget_pages(const struct cpython *python);

static inline uint64_t cpython_word_in(const unsigned char *copy, size_t offset)
{
    uint64_t word;

    memcpy(&word, copy + offset, sizeof word);
    return word;
}

#endif
