/* Control and hosting. What can fail returns an errno value, for Python to make an exception of. */
#include "binding.h"

#include "record/api/hosting.h"

/* These read spools and write traces, and other threads may go on meanwhile. */
#define WITHOUT_GIL(statement)                       \
    do {                                             \
        PyThreadState *thread = PyEval_SaveThread(); \
        statement;                                   \
        PyEval_RestoreThread(thread);                \
    } while (0)

#define FUNCTION(name, parameter) \
    static PyObject *name(PyObject *Py_UNUSED(module), __attribute__((unused)) PyObject *parameter)

static PyObject *bytes_or_none(char *text)
{
    PyObject *bytes = Py_BuildValue("y", text);

    free(text);
    return bytes;
}

FUNCTION(enable_path, values)
{
    const char *path;
    Py_ssize_t size;
    int format, error;

    if (!PyArg_ParseTuple(values, "z#i", &path, &size, &format))
        return NULL;
    WITHOUT_GIL(error = format < 0 ? rankweave_enable(path)
                                   : rankweave_enable_as(path, (rankweave_format)format));
    return PyLong_FromLong(error);
}

FUNCTION(enable_descriptor, values)
{
    int fd, format, error;

    if (!PyArg_ParseTuple(values, "ii", &fd, &format))
        return NULL;
    WITHOUT_GIL(error = rankweave_enable_fd(fd, (rankweave_format)format));
    return PyLong_FromLong(error);
}

FUNCTION(disable, nothing)
{
    int error;

    WITHOUT_GIL(error = rankweave_disable());
    return PyLong_FromLong(error);
}

FUNCTION(flush, nothing)
{
    int error;

    WITHOUT_GIL(error = rankweave_flush());
    return PyLong_FromLong(error);
}

FUNCTION(drain, nothing)
{
    char *json;

    WITHOUT_GIL(json = rankweave_drain());
    return bytes_or_none(json);
}

FUNCTION(add_events, bytes)
{
    const char *json;
    int error;

    if (!PyArg_Parse(bytes, "y", &json))
        return NULL;
    WITHOUT_GIL(error = rankweave_add_events(json));
    return PyLong_FromLong(error);
}

FUNCTION(is_enabled, nothing)
{
    return PyBool_FromLong(rankweave_is_enabled());
}

FUNCTION(can_enable, nothing)
{
    return PyBool_FromLong(rankweave_can_enable());
}

FUNCTION(is_controllable, nothing)
{
    return PyBool_FromLong(rankweave_is_controllable());
}

FUNCTION(now_ns, nothing)
{
    return PyLong_FromLongLong(rankweave_now_ns());
}

FUNCTION(set_categories, text)
{
    const char *list;

    return PyArg_Parse(text, "z", &list) ? PyLong_FromLong(rankweave_set_categories(list)) : NULL;
}

FUNCTION(set_coordinate, values)
{
    const char *axis;
    int coordinate;

    if (!PyArg_ParseTuple(values, "si", &axis, &coordinate))
        return NULL;
    return PyLong_FromLong(rankweave_set_coordinate(axis, coordinate));
}

FUNCTION(invitation, nothing)
{
    return bytes_or_none(hosting_invitation());
}

FUNCTION(join, bytes)
{
    const char *text;

    return PyArg_Parse(bytes, "y", &text) ? PyLong_FromLong(hosting_join(text)) : NULL;
}

FUNCTION(leave, nothing)
{
    WITHOUT_GIL(hosting_leave());
    Py_RETURN_NONE;
}

FUNCTION(set_program, bytes)
{
    const char *name;

    if (!PyArg_Parse(bytes, "y", &name))
        return NULL;
    hosting_set_program(name);
    Py_RETURN_NONE;
}

PyMethodDef control_functions[] = {
    {"enable_path", enable_path, METH_VARARGS, NULL},
    {"enable_descriptor", enable_descriptor, METH_VARARGS, NULL},
    {"disable", disable, METH_NOARGS, NULL},
    {"flush", flush, METH_NOARGS, NULL},
    {"drain", drain, METH_NOARGS, NULL},
    {"add_events", add_events, METH_O, NULL},
    {"is_enabled", is_enabled, METH_NOARGS, "is_enabled()\n--\n\nWhether tracing is on."},
    {"can_enable", can_enable, METH_NOARGS,
     "can_enable()\n--\n\nWhether enable() would now be accepted."},
    {"is_controllable", is_controllable, METH_NOARGS,
     "is_controllable()\n--\n\nFalse in the child of a traced process."},
    {"now_ns", now_ns, METH_NOARGS, "now_ns()\n--\n\nThe time on CLOCK_MONOTONIC."},
    {"set_categories", set_categories, METH_O, NULL},
    {"set_coordinate", set_coordinate, METH_VARARGS, NULL},
    {"invitation", invitation, METH_NOARGS, NULL},
    {"join", join, METH_O, NULL},
    {"leave", leave, METH_NOARGS, NULL},
    {"set_program", set_program, METH_O, NULL},
    {0},
};
