#include "binding.h"

#include <unistd.h>

static PyObject *callbacks;

bool callbacks_set_up(void)
{
    callbacks = PyImport_ImportModule("rankweave._callbacks");
    return callbacks != NULL;
}

PyObject *callback_named(const char *name)
{
    return PyDict_GetItemString(PyModule_GetDict(callbacks), name);
}

static int raise_again(void *exception)
{
    PyErr_SetObject((PyObject *)Py_TYPE((PyObject *)exception), exception);
    Py_DECREF((PyObject *)exception);
    return -1;
}

void forgive(void)
{
    PyObject *type, *exception, *traceback;

    /* Signal handlers and pending calls run only on the main thread. */
    if (!PyErr_Occurred() || PyErr_ExceptionMatches(PyExc_Exception) || gettid() != getpid()) {
        PyErr_Clear();
        return;
    }
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    if (Py_AddPendingCall(raise_again, exception) != 0)
        Py_DECREF(exception);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
}
