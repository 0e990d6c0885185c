/* Finds an interpreter's threads, and walks their frames. */
#ifndef RANKWEAVE_CPYTHON_FRAMES_H
#define RANKWEAVE_CPYTHON_FRAMES_H

#include "cpython/interpreter.h"

struct cpython_frame {
    uint64_t code, instruction;
    /* An address on the C stack, within the call of the evaluation loop that runs this frame. One
     * such call runs all the frames that Python calls directly. 0 if the walk ended before that. */
    uint64_t anchor;
    bool is_generator;
};

/* The state of the thread with this id, or 0 unless it is in Python code. `guess` may be 0. This
 * takes a fresh look at memory, on which cpython_walk() then draws. */
uint64_t cpython_find_thread(const struct cpython *python, pid_t system_id, uint64_t guess);

/* Fills in the innermost frames, and returns how many. 0 if they make no sense, as when the thread
 * was changing them. */
size_t cpython_walk(const struct cpython *python, uint64_t thread, struct cpython_frame *frames,
                    size_t room);

#endif
