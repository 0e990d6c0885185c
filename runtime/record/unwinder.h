/* Walks the calling thread's stack by the tables that exceptions use, so that it needs no frame
 * pointers. images.h says where this may be called. */
#ifndef RANKWEAVE_RECORD_UNWINDER_H
#define RANKWEAVE_RECORD_UNWINDER_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

/* `address` lies within the frame's current instruction. `slot` is where its return address is
 * kept on the stack, or NULL if that is not known. False ends the walk. */
typedef bool frame_visitor(void *context, uint64_t address, const uint64_t *slot);

/* From the innermost frame on. Keeps errno. */
void unwinder_walk(frame_visitor *visit, void *context) PRIVATE_EXPORT(unwinder_walk);

/* The slot may be any word of the stack. On aarch64, a signature may fill its top bits. */
static inline __attribute__((no_sanitize("address"))) uint64_t
return_address_in(const uint64_t *slot)
{
#ifdef __aarch64__
    return *slot & ((UINT64_C(1) << 48) - 1);
#else
    return *slot;
#endif
}

#endif
