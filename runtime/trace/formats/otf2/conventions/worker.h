/* libotf2 trusts its input, and frees a buffer twice when the disk is full. So all that uses it
 * runs in a process of its own, the worker. A failure ends the worker at once, and nothing that
 * lasts as long as the archive is open needs to be freed. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_CONVENTIONS_WORKER_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_CONVENTIONS_WORKER_H

#include "base/notice.h"

#include <otf2/otf2.h>
#include <signal.h>

/* The caller has no other threads of ours. Unless it is NULL, `interruptions` are signals that the
 * caller has blocked in order to clean up; one of them stops the worker. */
MUST_CHECK bool worker_run(bool (*work)(void *context), void *context,
                           const sigset_t *interruptions, char error[ERROR_SIZE]);

/* The rest is for the worker, on any of its threads. */

_Noreturn void give_up(const char *format, ...) PRINTF_LIKE(1);

/* What it means if libotf2 fails or crashes on this thread from now on, as in "0.evt is damaged".
 */
void worker_expect(const char *format, ...) PRINTF_LIKE(1);

/* Gives up unless it is a success. */
void need_success(OTF2_ErrorCode code);

static inline void need_memory(bool has_memory)
{
    if (UNLIKELY(!has_memory))
        give_up(OUT_OF_MEMORY);
}

/* Zeroed. */
void *need_bytes(size_t size) __attribute__((returns_nonnull));

#endif
