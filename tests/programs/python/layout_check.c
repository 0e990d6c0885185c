/* Prints where our table of CPython's layout differs from the headers that this is built with. */
#define Py_BUILD_CORE 1
#include <Python.h>

#include <internal/pycore_frame.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#endif

#include "cpython/layout.h"

static void compare(const char *name, size_t ours, size_t theirs)
{
    if (ours != theirs)
        printf("%s is %zu, not %zu\n", name, theirs, ours);
}

#define SAME(ours, theirs) compare(#ours, ours, theirs)
#define AT(ours, type, field) compare(#ours, ours, offsetof(type, field))

static size_t text_state(PyASCIIObject text)
{
    return *(unsigned char *)&text.state;
}

static void compare_objects(const struct cpython_layout *layout)
{
    AT(CPYTHON_OBJECT_TYPE, PyObject, ob_type);
    AT(CPYTHON_OBJECT_LENGTH, PyVarObject, ob_size);
    AT(CPYTHON_OBJECT_LENGTH, PyASCIIObject, length);
    AT(CPYTHON_TYPE_BASIC_SIZE, PyTypeObject, tp_basicsize);
    AT(CPYTHON_BYTES_DATA, PyBytesObject, ob_sval);
    AT(CPYTHON_TEXT_STATE, PyASCIIObject, state);
    SAME(CPYTHON_TEXT_IS_COMPACT, text_state((PyASCIIObject){.state.compact = 1}));
    SAME(CPYTHON_TEXT_IS_ASCII, text_state((PyASCIIObject){.state.ascii = 1}));
    SAME(1 << CPYTHON_TEXT_WIDTH_SHIFT, text_state((PyASCIIObject){.state.kind = 1}));
    SAME(layout->ascii_data, sizeof(PyASCIIObject));
    SAME(layout->text_data, sizeof(PyCompactUnicodeObject));
    AT(CPYTHON_CODE_FILE, PyCodeObject, co_filename);
    AT(CPYTHON_CODE_NAME, PyCodeObject, co_qualname);
    AT(CPYTHON_CODE_LINES, PyCodeObject, co_linetable);
    AT(layout->code_first_line, PyCodeObject, co_firstlineno);
    AT(layout->code_first_traceable, PyCodeObject, _co_firsttraceable);
    AT(layout->code_instructions, PyCodeObject, co_code_adaptive);
    SAME(CPYTHON_INSTRUCTION_SIZE, sizeof(_Py_CODEUNIT));
}

static void compare_threads(const struct cpython_layout *layout)
{
    AT(layout->runtime_interpreters, _PyRuntimeState, interpreters.head);
    AT(CPYTHON_THREAD_NEXT, PyThreadState, next);
    AT(CPYTHON_THREAD_INTERPRETER, PyThreadState, interp);
    AT(layout->thread_system_id, PyThreadState, native_thread_id);
    SAME(layout->has_stated_offsets, PY_MINOR_VERSION >= 13);
    SAME(layout->has_cframes, PY_MINOR_VERSION < 13);
#if PY_MINOR_VERSION >= 13
    AT(layout->interpreter_next, _PyRuntimeState, debug_offsets.interpreter_state.next);
    AT(layout->interpreter_threads, _PyRuntimeState, debug_offsets.interpreter_state.threads_head);
    AT(layout->thread_frame, PyThreadState, current_frame);
#else
    AT(layout->interpreter_next, PyInterpreterState, next);
    AT(layout->interpreter_threads, PyInterpreterState, threads.head);
    AT(layout->thread_frame, PyThreadState, cframe);
    AT(layout->cframe_frame, _PyCFrame, current_frame);
#endif
}

static void compare_frames(const struct cpython_layout *layout)
{
    AT(layout->frame_previous, _PyInterpreterFrame, previous);
    AT(layout->frame_owner, _PyInterpreterFrame, owner);
    SAME(CPYTHON_OWNER_GENERATOR, FRAME_OWNED_BY_GENERATOR);
    SAME(CPYTHON_OWNER_EVALUATION, FRAME_OWNED_BY_FRAME_OBJECT + 1);
#if PY_MINOR_VERSION >= 13
    AT(layout->frame_code, _PyInterpreterFrame, f_executable);
    AT(CPYTHON_FRAME_INSTRUCTION, _PyInterpreterFrame, instr_ptr);
#else
    AT(layout->frame_code, _PyInterpreterFrame, f_code);
    AT(CPYTHON_FRAME_INSTRUCTION, _PyInterpreterFrame, prev_instr);
#endif
#if PY_MINOR_VERSION == 11
    AT(layout->frame_is_entry, _PyInterpreterFrame, is_entry);
    AT(layout->cframe_previous, _PyCFrame, previous);
#else
    SAME(layout->frame_is_entry, 0);
#endif
}

int main(void)
{
    const struct cpython_layout *layout = cpython_layout_of(PY_VERSION_HEX);

    if (!layout)
        return 1;
    compare_objects(layout);
    compare_threads(layout);
    compare_frames(layout);
    printf("checked 3.%d\n", layout->minor_version);
    return 0;
}
