#include "values.h"

#include "base/hash.h"

#include <string.h>

static PyObject *last_resort;

bool values_set_up(void)
{
    last_resort = PyUnicode_InternFromString("?");
    return last_resort != NULL;
}

static bool is_text(PyObject *value)
{
    Py_ssize_t size;

    if (!PyUnicode_CheckExact(value))
        return false;
    const char *bytes = PyUnicode_AsUTF8AndSize(value, &size);
    if (!bytes)
        PyErr_Clear();
    return bytes && strlen(bytes) == (size_t)size;
}

/* Takes over a string, or NULL and its exception. */
static PyObject *as_text(PyObject *string)
{
    if (string && !is_text(string))
        Py_SETREF(string, CALL_BACK("escaped", "(O)", string));
    if (string && is_text(string))
        return string;
    Py_XDECREF(string);
    forgive();
    return held(last_resort);
}

static PyObject *described(PyObject *value, reprfunc describe)
{
    /* A __repr__ may call a traced method that records `self`. */
    static _Thread_local bool is_describing;
    PyObject *string = NULL;

    if (!is_describing) {
        is_describing = true;
        string = describe(value);
        is_describing = false;
    }
    if (!string) {
        forgive();
        string = PyUnicode_FromFormat("<%s>", Py_TYPE(value)->tp_name);
    }
    return as_text(string);
}

PyObject *text_of(PyObject *value)
{
    return PyUnicode_Check(value) ? as_text(held(value)) : described(value, PyObject_Str);
}

static bool is_plain_number(PyObject *value)
{
    int overflow;

    if (!PyLong_CheckExact(value))
        return PyFloat_Check(value) || PyBool_Check(value);
    PyLong_AsLongLongAndOverflow(value, &overflow);
    return !overflow;
}

PyObject *plain_value(PyObject *value)
{
    if (is_plain_number(value))
        return held(value);
    if (PyUnicode_Check(value))
        return text_of(value);
    if (PyNumber_Check(value)) {
        PyObject *number = CALL_BACK("plain_number", "(O)", value);
        if (number && is_plain_number(number))
            return number;
        Py_XDECREF(number);
        forgive();
    }
    return described(value, PyObject_Repr);
}

bool integer_of(PyObject *value, int64_t *integer)
{
    PyObject *whole = PyFloat_Check(value) ? PyNumber_Long(value) : PyNumber_Index(value);

    *integer = whole ? PyLong_AsLongLong(whole) : -1;
    Py_XDECREF(whole);
    if (*integer != -1 || !PyErr_Occurred())
        return true;
    forgive();
    return false;
}

bool real_of(PyObject *value, double *real)
{
    *real = PyFloat_AsDouble(value);
    if (!PyErr_Occurred())
        return true;
    forgive();
    return false;
}

static bool low_bits_of(PyObject *value, uint64_t *bits)
{
    PyObject *whole = PyIndex_Check(value) ? PyNumber_Index(value) : NULL;

    if (!whole) {
        forgive();
        return false;
    }
    *bits = PyLong_AsUnsignedLongLongMask(whole);
    Py_DECREF(whole);
    return true;
}

uint64_t id_of(PyObject *value)
{
    uint64_t id;

    if (low_bits_of(value, &id))
        return id;
    PyObject *text = text_of(value);
    id = hash_add_text(0, utf8_of(text));
    Py_DECREF(text);
    return id;
}

const void *address_of(PyObject *value)
{
    uint64_t address;

    return low_bits_of(value, &address) ? (const void *)(uintptr_t)address : value;
}
