/* Looks into a loaded file of code. It does not take the lock of dlopen(), which the thread that
 * started a parallel region holds if it did so in a library's constructor. */
#ifndef RANKWEAVE_SOURCES_OPENMP_LOADED_FILE_H
#define RANKWEAVE_SOURCES_OPENMP_LOADED_FILE_H

#include "base/compiler.h"

#include <link.h>
#include <stdbool.h>

struct loaded_file {
    const char *path; /* "" for the program */
    uintptr_t bias;
    const ElfW(Phdr) * segments;
    size_t segment_count;
};

/* Both give a zeroed one, which holds nothing, if there is no such file. */
struct loaded_file loaded_file_at(const void *address);
struct loaded_file loaded_file_number(size_t index);

bool loaded_file_holds(const struct loaded_file *file, const void *address);
bool is_our_code(const void *address);

/* Whether it is seen to have no table of all its symbols. */
bool loaded_file_is_stripped(const struct loaded_file *file);

/* Some function of OpenMP's, other than ours, that the loader has bound the file to; or NULL. */
const void *loaded_file_bound_function(const struct loaded_file *file, const char **name);

/* The function that the instruction before `return_address` calls, or NULL if that is not plain. */
const void *loaded_file_callee(const struct loaded_file *file, const void *return_address);

#endif
