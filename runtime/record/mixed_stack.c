#include "record/mixed_stack.h"

#include "cpython/files.h"
#include "record/images.h"

#include <string.h>

static bool is_in_libc(uint64_t location)
{
    const char *name = images_file_name(location);

    return strncmp(name, "libc.", 5) == 0 || strncmp(name, "libc-", 5) == 0 ||
           strncmp(name, "libpthread", 10) == 0;
}

size_t mixed_stack_make(const struct native_stack *native, const struct anchored_frame *frames,
                        size_t count, uint64_t *mixed, size_t room)
{
    /* A program that has the interpreter linked into it has its own functions in that image. */
    bool is_only_interpreter =
        python_file_is_interpreter(images_file_name(location_in(native->interpreter_image, 0)));
    const struct anchored_frame *frame = frames, *end = frames + count;
    size_t depth = 0;

    /* Where the outermost native frame ends is not known, so it holds no anchor. */
    for (size_t i = 0; i < native->count && depth < room; i++) {
        uint64_t top = i + 1 < native->count ? native->bottoms[i + 1] : 0;
        bool is_interpreter = location_image(native->locations[i]) == native->interpreter_image;
        const struct anchored_frame *first = frame;

        for (; frame < end && frame->anchor && frame->anchor < top; frame++) {
            if (!is_interpreter || frame->anchor < native->bottoms[i])
                return 0;
            if (frame->location && depth < room)
                mixed[depth++] = frame->location;
        }
        if (frame == first && !(is_interpreter && is_only_interpreter))
            mixed[depth++] = native->locations[i];
    }
    /* Only some stacks reach what starts a thread, and all should have the same root. */
    while (frame == end && depth && is_in_libc(mixed[depth - 1]))
        depth--;
    for (; frame < end && depth < room; frame++)
        if (frame->location)
            mixed[depth++] = frame->location;
    return depth;
}
