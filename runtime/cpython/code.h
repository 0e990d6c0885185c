/* Reads a code object's function, file and lines. */
#ifndef RANKWEAVE_CPYTHON_CODE_H
#define RANKWEAVE_CPYTHON_CODE_H

#include "cpython/frames.h"

enum {
    CPYTHON_NAME_SIZE = 256,
    CPYTHON_FILE_SIZE = 1024
};

struct cpython_code {
    uint64_t start, end;        /* of its instructions */
    uint64_t body;              /* the first of them after those that set a frame up */
    uint64_t name, file, lines; /* objects */
    uint64_t first_line;
};

/* In UTF-8, and cut to fit. */
struct cpython_names {
    char function[CPYTHON_NAME_SIZE], file[CPYTHON_FILE_SIZE];
};

/* False if no code object lies there. */
MUST_CHECK bool cpython_read_code(const struct cpython *python, uint64_t address,
                                  struct cpython_code *code);
MUST_CHECK bool cpython_read_names(const struct cpython *python, const struct cpython_code *code,
                                   struct cpython_names *names);
/* 0 if the instruction has no line. */
uint32_t cpython_line(const struct cpython *python, const struct cpython_code *code,
                      uint64_t instruction);

/* Python's own tracebacks leave out the other frames too. */
static inline bool cpython_has_begun(const struct cpython_frame *frame,
                                     const struct cpython_code *code)
{
    return frame->is_generator || frame->instruction >= code->body;
}

struct cpython_place {
    struct cpython_names names;
    uint32_t line, first_line;
};

enum cpython_finding {
    CPYTHON_UNREADABLE,
    CPYTHON_LEFT_OUT, /* it has not begun, or is a wrapper of ours */
    CPYTHON_FOUND
};

/* All of the above, for one frame. */
enum cpython_finding cpython_read_place(const struct cpython *python,
                                        const struct cpython_frame *frame,
                                        struct cpython_place *place);

#endif
