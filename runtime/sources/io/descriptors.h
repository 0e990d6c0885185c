/* Which file each descriptor stands for. The kernel is asked when one is opened or first used, so
 * it is always safe to forget one. Nothing here allocates, changes errno or can be cancelled. */
#ifndef RANKWEAVE_SOURCES_IO_DESCRIPTORS_H
#define RANKWEAVE_SOURCES_IO_DESCRIPTORS_H

#include <rankweave.h>

#include "record/call_state.h"

enum {
    DESCRIPTOR_LIMIT = 1 << 20,
    NO_FILE = 0
};

/* A pipe, a socket, a terminal, a folder, shared memory or a file of the kernel's. */
#define NOT_A_FILE UINT32_MAX

/* NO_FILE until we have asked. */
extern uint32_t descriptor_files[DESCRIPTOR_LIMIT] HIDDEN;

/* False for our own calls, and for those that MPI makes. */
ALWAYS_INLINE bool is_call_of_program(void)
{
    return RANKWEAVE_PRIVATE_IS_ON && !call_state.own_work_depth &&
           (uintptr_t)__builtin_frame_address(0) >= call_state.frame;
}

/* Serves the next. */
uint32_t descriptor_identify(int fd);

/* The number of the file, or NO_FILE if a call on it is not to be recorded. The first such call may
 * start the session. */
ALWAYS_INLINE uint32_t descriptor_file(int fd)
{
    if ((unsigned)fd >= DESCRIPTOR_LIMIT)
        return NO_FILE;
    uint32_t file = __atomic_load_n(&descriptor_files[fd], __ATOMIC_RELAXED);

    if (file == NOT_A_FILE || !is_call_of_program())
        return NO_FILE;
    return LIKELY(file) ? file : descriptor_identify(fd);
}

/* The same for one that has just been opened. */
uint32_t descriptor_opened(int fd);
/* The same for one that is about to be closed, which it forgets. */
uint32_t descriptor_closing(int fd);

/* These take any number, and the first two return it. */
int descriptor_forget(int fd);
int descriptor_ignore(int fd);
void descriptors_forget(unsigned first, unsigned last);

/* Whether a call that has no descriptor, since it failed to open one, is to be recorded. */
bool may_record_failure(void);

#endif
