/* How to get from a frame to its caller's, by address, from the .eh_frame of the loaded files. */
#ifndef RANKWEAVE_SOURCES_SAMPLE_FRAME_RULES_H
#define RANKWEAVE_SOURCES_SAMPLE_FRAME_RULES_H

#include "base/compiler.h"
#include "sources/sample/registers.h"

#include <stdbool.h>
#include <stddef.h>

/* A step of a DWARF expression. */
struct operation {
    uint8_t code;
    uint64_t first, second;
};

enum rule_kind {
    RULE_OFFSET, /* the frame's address: register `source` plus `offset`; else saved that far off */
    RULE_COPY,   /* it is in register `source` */
    RULE_ADDRESS, /* this and the next: an expression gives it */
    RULE_VALUE
};

struct rule {
    uint8_t target, kind, source, length;
    int32_t offset; /* or where in `operations` the expression starts */
};

/* Registers with no rule keep their values. */
struct frame_rules {
    bool is_known;
    bool is_outermost;
    bool is_signal; /* its caller was interrupted, and made no call */
    uint8_t return_register, count;
    struct rule frame_address;
    const struct operation *operations;
    struct rule rules[];
};

/* Loads libdw. Returns NULL, or why there are no rules; then do not refresh them. */
MUST_CHECK const char *frame_rules_prepare(void);

/* Takes note of libraries that were loaded or unloaded. */
void frame_rules_refresh(void);
/* NULL if the address lies in no loaded file. Valid until the next call. */
const struct frame_rules *frame_rules_at(uint64_t address);
/* In a forked child it only forgets, as they may be in the middle of a change. */
void frame_rules_free(bool is_forked_child);

#endif
