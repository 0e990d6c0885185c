/* What all files of the extension share. The GIL guards its state. */
#ifndef RANKWEAVE_PYTHON_BINDING_H
#define RANKWEAVE_PYTHON_BINDING_H

#include <Python.h>

#include <rankweave.h>

#include "base/compiler.h"

#include <stdbool.h>

#define DEFAULT_CATEGORY "python"
#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))

extern HIDDEN PyMethodDef event_functions[], control_functions[];

/* Calls a function of rankweave._callbacks. A format in parentheses makes its arguments. */
#define CALL_BACK(name, ...) PyObject_CallFunction(callback_named(name), __VA_ARGS__)
bool callbacks_set_up(void);
PyObject *callback_named(const char *name);

/* Clears the current exception, if any, since recording never raises. A request to end, such as
 * Ctrl-C or a signal handler's sys.exit(), is raised again once we have returned. */
void forgive(void);

static inline PyObject *held(PyObject *object)
{
    Py_XINCREF(object);
    return object;
}

/* Gives a reference to an object that was kept at its deallocation. */
static inline void revive(PyObject *object)
{
#if defined(Py_REF_DEBUG) || defined(Py_GIL_DISABLED)
    PyObject_Init(object, Py_TYPE(object));
#else
    Py_SET_REFCNT(object, 1);
#endif
}

static inline bool is_given(const PyObject *value)
{
    return value && value != Py_None;
}

#endif
