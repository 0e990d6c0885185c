/* What a spool says of its process's code: images, call stacks, and where calls were made.
 * trace/symbols/ puts names to it. */
#ifndef RANKWEAVE_SPOOL_READER_CODE_H
#define RANKWEAVE_SPOOL_READER_CODE_H

#include "base/array.h"
#include "base/compiler.h"
#include "spool/format/spool_format.h"

struct image {
    struct image_block block;
    char *path; /* NULL if the definition is lost */
};

struct python_place {
    char *function; /* NULL if the definition is lost; it owns the file's text too */
    const char *file;
    uint32_t line, first_line;
};

enum {
    STACK_TEXT_LIMIT = 12 << 10
};

struct code;

/* Returns a text that the caller frees, or NULL when memory runs out. */
typedef char *stack_describer(const struct code *code, uint32_t stack);

struct stack_text {
    uint32_t stack;
    char *text;
};

struct code {
    ARRAY(struct image) images;
    ARRAY(struct stack_node) stacks;
    ARRAY(struct call_site_block) call_sites;
    ARRAY(struct python_place) python_places;
    struct python_block python; /* zeroed if the process has no interpreter that we know */

    /* Without these, events have no stacks. */
    stack_describer *describe;
    ARRAY(uint32_t) stacks_of_sites;

    ARRAY(struct stack_text) recent_texts;
};

/* NULL if the location lies in no known image. */
const struct image *code_image(const struct code *code, uint64_t location);

/* NULL if the location is no known line of Python. */
const struct python_place *code_python_place(const struct code *code, uint64_t location);

/* Fills in a stack's locations, innermost first, and returns how many. Any id is safe. */
size_t code_stack(const struct code *code, uint32_t stack, uint64_t locations[STACK_DEPTH_LIMIT]);

/* Valid until the next call. "" if the stack is not known, and NULL when memory runs out. */
MUST_CHECK const char *code_stack_text(struct code *code, uint32_t stack);

void code_free(struct code *code);

#endif
