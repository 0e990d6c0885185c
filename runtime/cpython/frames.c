#include "cpython/frames.h"

enum {
    /* Lists that change while we read them may seem to have no end. */
    STEP_LIMIT = 4096,
    FRAME_HEAD_LIMIT = 80,
    REFERENCE_TAGS = 3
};

static uint64_t innermost_frame(const struct cpython *python, uint64_t thread)
{
    const struct cpython_layout *layout = python->layout;
    uint64_t pointer = cpython_word(python, thread + layout->thread_frame);

    return layout->has_cframes ? cpython_word(python, pointer + layout->cframe_frame) : pointer;
}

/* A thread that has not started yet bears the id of the one that made it, but has no frames. */
static bool is_running_state(const struct cpython *python, uint64_t thread, pid_t system_id)
{
    return cpython_word(python, thread + python->layout->thread_system_id) == (uint64_t)system_id &&
           innermost_frame(python, thread);
}

static uint64_t interpreter_field(const struct cpython *python, uint64_t interpreter,
                                  uint64_t offset)
{
    if (python->layout->has_stated_offsets)
        offset = cpython_word(python, python->runtime + offset);
    return cpython_word(python, interpreter + offset);
}

uint64_t cpython_find_thread(const struct cpython *python, pid_t system_id, uint64_t guess)
{
    const struct cpython_layout *layout = python->layout;
    int steps = 0;

    cpython_forget_pages(python);
    if (guess && is_running_state(python, guess, system_id))
        return guess;
    for (uint64_t owner = cpython_word(python, python->runtime + layout->runtime_interpreters);
         owner && steps++ < STEP_LIMIT;
         owner = interpreter_field(python, owner, layout->interpreter_next)) {
        for (uint64_t thread = interpreter_field(python, owner, layout->interpreter_threads);
             thread && steps++ < STEP_LIMIT &&
             cpython_word(python, thread + CPYTHON_THREAD_INTERPRETER) == owner;
             thread = cpython_word(python, thread + CPYTHON_THREAD_NEXT))
            if (is_running_state(python, thread, system_id))
                return thread;
    }
    return 0;
}

size_t cpython_walk(const struct cpython *python, uint64_t thread, struct cpython_frame *frames,
                    size_t room)
{
    const struct cpython_layout *layout = python->layout;
    uint64_t at = innermost_frame(python, thread);
    uint64_t cframe = cpython_word(python, thread + layout->thread_frame);
    size_t count = 0, anchored = 0;

    for (int steps = 0; at && count < room; steps++) {
        unsigned char head[FRAME_HEAD_LIMIT];
        uint64_t anchor = 0;

        if (steps == STEP_LIMIT || !cpython_read_paged(python, at, head, layout->frame_owner + 1U))
            return 0;
        uint64_t previous = cpython_word_in(head, layout->frame_previous);
        if (head[layout->frame_owner] >= CPYTHON_OWNER_EVALUATION)
            anchor = at;
        else
            frames[count++] = (struct cpython_frame){
                cpython_word_in(head, layout->frame_code) & ~(uint64_t)REFERENCE_TAGS,
                cpython_word_in(head, CPYTHON_FRAME_INSTRUCTION), 0,
                head[layout->frame_owner] == CPYTHON_OWNER_GENERATOR};
        if (layout->frame_is_entry && head[layout->frame_is_entry]) {
            anchor = cframe;
            cframe = cpython_word(python, cframe + layout->cframe_previous);
            if (cpython_word(python, cframe + layout->cframe_frame) != previous)
                return 0;
        }
        while (anchor && anchored < count)
            frames[anchored++].anchor = anchor;
        at = previous;
    }
    return count == room || anchored == count ? count : 0;
}
