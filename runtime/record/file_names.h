/* Puts the paths of files into the spool. These keep errno, and do not allocate. */
#ifndef RANKWEAVE_RECORD_FILE_NAMES_H
#define RANKWEAVE_RECORD_FILE_NAMES_H

#include "base/compiler.h"

#include <stdint.h>

/* For POSIX and stdio calls. A path that was defined lately keeps its number. */
uint32_t file_names_number(const char *path) PRIVATE_EXPORT(file_names_number);

void file_names_define_for_comm(uint32_t comm, const char *path)
    PRIVATE_EXPORT(file_names_define_for_comm);

#endif
