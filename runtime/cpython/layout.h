/* Where each version of CPython keeps what we read, in a 64-bit build with the GIL. A test holds
 * these numbers to the interpreters' own headers. */
#ifndef RANKWEAVE_CPYTHON_LAYOUT_H
#define RANKWEAVE_CPYTHON_LAYOUT_H

#include <stdint.h>

/* The same in all versions. */
enum {
    CPYTHON_OBJECT_TYPE = 8,
    CPYTHON_OBJECT_LENGTH = 16, /* of bytes, a text or bytecode */
    CPYTHON_TYPE_BASIC_SIZE = 32,
    CPYTHON_BYTES_DATA = 32,
    CPYTHON_TEXT_STATE = 32,
    CPYTHON_TEXT_WIDTH_SHIFT = 2,
    CPYTHON_TEXT_IS_COMPACT = 1 << 5,
    CPYTHON_TEXT_IS_ASCII = 1 << 6,
    CPYTHON_THREAD_NEXT = 8,
    CPYTHON_THREAD_INTERPRETER = 16,
    CPYTHON_CODE_FILE = 112,
    CPYTHON_CODE_NAME = 128,
    CPYTHON_CODE_LINES = 136,
    CPYTHON_FRAME_INSTRUCTION = 56,
    CPYTHON_OWNER_GENERATOR = 1,
    CPYTHON_OWNER_EVALUATION = 3, /* this and above: the frame only marks where C called Python */
    CPYTHON_INSTRUCTION_SIZE = 2
};

struct cpython_layout {
    uint16_t minor_version;
    uint16_t runtime_interpreters;
    /* From 3.13 on these two change between bugfix releases. The runtime then states them, and the
     * table says where. */
    uint16_t interpreter_next, interpreter_threads, has_stated_offsets;
    uint16_t thread_system_id;
    uint16_t thread_frame; /* with `has_cframes`, it leads to one of those */
    uint16_t has_cframes, cframe_frame;
    uint16_t frame_code, frame_previous, frame_owner;
    uint16_t frame_is_entry, cframe_previous; /* 0 where marking frames have replaced them */
    uint16_t code_first_line, code_first_traceable, code_instructions;
    uint16_t ascii_data, text_data;
};

/* Takes the value of Py_Version. NULL if we do not know that version. */
const struct cpython_layout *cpython_layout_of(uint64_t version);

#endif
