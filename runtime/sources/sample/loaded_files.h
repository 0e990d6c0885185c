/* The program and its libraries, each opened for libdw when a sample first needs it. */
#ifndef RANKWEAVE_SOURCES_SAMPLE_LOADED_FILES_H
#define RANKWEAVE_SOURCES_SAMPLE_LOADED_FILES_H

#include "libdw/libdw.h"

/* True if an address may now mean something else than before. */
bool loaded_files_refresh(void);
/* False if the address lies in no file's code. Else `*frame` is NULL, or the caller's to free. */
bool loaded_files_find_frame(uint64_t address, Dwarf_Frame **frame);
void loaded_files_free(bool is_forked_child);

#endif
