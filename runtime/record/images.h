/* The program and its libraries, as far as recorded addresses lie in them. Each is defined in the
 * spool on first use, and again in each later session and forked child.
 *
 * These ask the loader, so never call them with the session lock held or from a signal handler.
 * They keep errno. */
#ifndef RANKWEAVE_RECORD_IMAGES_H
#define RANKWEAVE_RECORD_IMAGES_H

#include "base/compiler.h"
#include "spool/format/spool_format.h"

#include <stdbool.h>

/* Turns addresses of this process, in place, into locations, which spool_format.h explains. */
void images_locate(uint64_t *addresses, size_t count) PRIVATE_EXPORT(images_locate);

/* "" for a location in no image. */
const char *images_path(uint64_t location) PRIVATE_EXPORT(images_path);
/* The same without its folder, and quicker. */
const char *images_file_name(uint64_t location) PRIVATE_EXPORT(images_file_name);
bool images_is_ours(uint64_t location) PRIVATE_EXPORT(images_is_ours);

/* Call this with the session lock held. */
void images_define_all(void);

#endif
