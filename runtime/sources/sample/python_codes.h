/* The code objects that the sampler has met, by their addresses. Python may free one and put
 * another in its place, so each is checked before it is trusted. */
#ifndef RANKWEAVE_SOURCES_SAMPLE_PYTHON_CODES_H
#define RANKWEAVE_SOURCES_SAMPLE_PYTHON_CODES_H

#include "cpython/code.h"

struct known_code;

/* Reads the object anew if it has changed, and then vouches for it from `time_ns` on. NULL if none
 * lies there. What these two return is valid until the next call of either. */
struct known_code *python_codes_at(const struct cpython *python, uint64_t address,
                                   uint64_t time_ns);
/* The known one that had an instruction at this address at that time, or NULL. */
struct known_code *python_codes_holding(const struct cpython *python, uint64_t instruction,
                                        uint64_t time_ns);

const struct cpython_code *known_code_head(const struct known_code *code);
bool known_code_is_our_wrapper(const struct known_code *code);
/* LOCATION_UNKNOWN if there is no room for another. */
uint64_t known_code_locate(const struct cpython *python, struct known_code *code,
                           uint64_t instruction);

/* In a forked child it only forgets. */
void python_codes_free(bool is_forked_child);

#endif
