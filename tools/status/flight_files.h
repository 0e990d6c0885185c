/* Finds the dumps of PyTorch's flight recorder among a command's inputs. */
#ifndef RANKWEAVE_STATUS_FLIGHT_FILES_H
#define RANKWEAVE_STATUS_FLIGHT_FILES_H

#include "base/array.h"
#include "base/compiler.h"

#include <stdint.h>

struct flight_file {
    char *path;
    int32_t rank; /* a dump does not state it, so its name has to */
    bool is_pickled;
};

typedef ARRAY(struct flight_file) flight_file_list;

/* Gives one JSON dump for each rank, in order; or none if the inputs are something else. False
 * after a message. Free the files in any case. */
MUST_CHECK bool flight_files_find(flight_file_list *files, char *const *names, int count);
void flight_files_free(flight_file_list *files);

#endif
