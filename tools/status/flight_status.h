/* Prints the status of a job from the dumps of PyTorch's flight recorder. */
#ifndef RANKWEAVE_STATUS_FLIGHT_STATUS_H
#define RANKWEAVE_STATUS_FLIGHT_STATUS_H

#include "status/flight_files.h"

/* False after a message. */
MUST_CHECK bool flight_status_print(const flight_file_list *files, bool as_json);

#endif
