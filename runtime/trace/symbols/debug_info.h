/* Functions, inlined calls and source lines, from DWARF. */
#ifndef RANKWEAVE_TRACE_SYMBOLS_DEBUG_INFO_H
#define RANKWEAVE_TRACE_SYMBOLS_DEBUG_INFO_H

#include "base/compiler.h"
#include "libdw/libdw.h"
#include "trace/symbols/image_file.h"

struct debug_info;

/* NULL if there is none, or `elf` is NULL. */
MUST_CHECK struct debug_info *debug_info_open(Elf *elf);
/* False if it gave no frame. `symbol` is that of the outermost function, or NULL. */
MUST_CHECK bool debug_info_look_up(struct debug_info *info, uint64_t offset, const char *symbol,
                                   frame_taker *take, void *context);
void debug_info_close(struct debug_info *info);

#endif
