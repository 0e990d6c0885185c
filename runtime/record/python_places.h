/* Gives each line of Python that is recorded a location, and puts its names into the spool, as no
 * reader could look them up. Locations outlast a session, and are defined anew in each spool. */
#ifndef RANKWEAVE_RECORD_PYTHON_PLACES_H
#define RANKWEAVE_RECORD_PYTHON_PLACES_H

#include "base/compiler.h"

#include <stdint.h>

/* Takes no lock if the place is known. LOCATION_UNKNOWN past the limit, or out of memory. */
uint64_t python_places_locate(const char *function, const char *file, uint32_t first_line,
                              uint32_t line) PRIVATE_EXPORT(python_places_locate);

/* Call this with the session lock held. */
void python_places_define_all(void);

#endif
