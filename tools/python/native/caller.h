/* The Python code that is calling us. PyEval_GetFrame() would build a frame object, which costs as
 * much as a span, so we look at the interpreter's own frame in the versions that we know. */
#ifndef RANKWEAVE_PYTHON_CALLER_H
#define RANKWEAVE_PYTHON_CALLER_H

#include <Python.h>

#include "base/compiler.h"

#include <frameobject.h>

#if PY_MINOR_VERSION == 11
#include <internal/pycore_frame.h>
#endif

struct caller {
    const void *frame;  /* tells apart the calls that are alive */
    PyCodeObject *code; /* borrowed; NULL if no Python code runs */
    int offset;         /* of the current instruction, in bytes */
};

ALWAYS_INLINE struct caller caller_of(PyThreadState *thread)
{
#if PY_MINOR_VERSION < 11
    PyFrameObject *frame = thread->frame;
    if (frame)
        return (struct caller){frame, frame->f_code,
                               frame->f_lasti * (PY_MINOR_VERSION == 10 ? 2 : 1)};
#elif PY_MINOR_VERSION == 11
    _PyInterpreterFrame *frame = thread->cframe->current_frame;
    if (frame)
        return (struct caller){frame, frame->f_code, _PyInterpreterFrame_LASTI(frame) * 2};
#elif PY_MINOR_VERSION <= 14
#if PY_MINOR_VERSION == 12
    struct _PyInterpreterFrame *frame = thread->cframe->current_frame;
#else
    struct _PyInterpreterFrame *frame = thread->current_frame;
#endif
    if (frame) {
        PyObject *code = PyUnstable_InterpreterFrame_GetCode(frame);
        Py_DECREF(code);
        if (PyCode_Check(code))
            return (struct caller){frame, (PyCodeObject *)code,
                                   PyUnstable_InterpreterFrame_GetLasti(frame)};
    }
#else
    PyFrameObject *frame = PyThreadState_GetFrame(thread);
    if (frame) {
        struct caller caller = {frame, PyFrame_GetCode(frame), PyFrame_GetLasti(frame)};
        Py_DECREF(caller.code);
        Py_DECREF(frame);
        return caller;
    }
#endif
    return (struct caller){NULL, NULL, 0};
}

#endif
