#include "cpython/layout.h"

#include "base/compiler.h"

#include <stddef.h>

enum {
    RELEASE_LEVEL_FINAL = 0xf
};

static const struct cpython_layout layouts[] = {
    {.minor_version = 11,
     .runtime_interpreters = 40,
     .interpreter_next = 0,
     .interpreter_threads = 16,
     .thread_system_id = 160,
     .thread_frame = 56,
     .has_cframes = 1,
     .cframe_frame = 8,
     .frame_code = 32,
     .frame_previous = 48,
     .frame_owner = 69,
     .frame_is_entry = 68,
     .cframe_previous = 16,
     .code_first_line = 72,
     .code_first_traceable = 168,
     .code_instructions = 184,
     .ascii_data = 48,
     .text_data = 72},
    {.minor_version = 12,
     .runtime_interpreters = 40,
     .interpreter_next = 0,
     .interpreter_threads = 72,
     .thread_system_id = 144,
     .thread_frame = 56,
     .has_cframes = 1,
     .cframe_frame = 0,
     .frame_code = 0,
     .frame_previous = 8,
     .frame_owner = 70,
     .code_first_line = 68,
     .code_first_traceable = 176,
     .code_instructions = 192,
     .ascii_data = 40,
     .text_data = 56},
    {.minor_version = 13,
     .runtime_interpreters = 632,
     .interpreter_next = 64,
     .interpreter_threads = 72,
     .has_stated_offsets = 1,
     .thread_system_id = 160,
     .thread_frame = 72,
     .frame_code = 0,
     .frame_previous = 8,
     .frame_owner = 70,
     .code_first_line = 68,
     .code_first_traceable = 184,
     .code_instructions = 200,
     .ascii_data = 40,
     .text_data = 56},
    {.minor_version = 14,
     .runtime_interpreters = 808,
     .interpreter_next = 64,
     .interpreter_threads = 72,
     .has_stated_offsets = 1,
     .thread_system_id = 160,
     .thread_frame = 72,
     .frame_code = 0,
     .frame_previous = 8,
     .frame_owner = 74,
     .code_first_line = 68,
     .code_first_traceable = 192,
     .code_instructions = 208,
     .ascii_data = 40,
     .text_data = 56},
};

const struct cpython_layout *cpython_layout_of(uint64_t version)
{
    if (version >> 24 != 3 || (version >> 4 & 0xf) != RELEASE_LEVEL_FINAL)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i].minor_version == (version >> 16 & 0xff))
            return &layouts[i];
    return NULL;
}
