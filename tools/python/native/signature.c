#include "signature.h"

#include "notes.h"

#include <string.h>

static bool is_word(PyObject *keyword, const char *word)
{
    return PyUnicode_IS_ASCII(keyword) && *(const char *)PyUnicode_DATA(keyword) == *word &&
           PyUnicode_CompareWithASCIIString(keyword, word) == 0;
}

static int position_of(const struct signature *signature, PyObject *keyword)
{
    for (int i = signature->positional_only; signature->names[i]; i++)
        if (is_word(keyword, signature->names[i]))
            return i;
    return -1;
}

/* The key that a keyword has in the notes, or NULL if it has none. */
static PyObject *key_for(const struct signature *signature, PyObject *keyword, PyObject *value)
{
    if (position_of(signature, keyword) >= 0 || is_word(keyword, "args"))
        return NULL;
    if (signature->keywords == TAKES_SPAN_NOTES && is_word(keyword, "text"))
        return is_given(value) ? text_key : NULL;
    if (signature->keywords == TAKES_SPAN_NOTES && is_word(keyword, "color"))
        return is_given(value) ? color_key : NULL;
    return keyword;
}

static PyObject *notes_of(const struct signature *signature, struct call call)
{
    PyObject *const *values = call.values + call.positional;
    PyObject *from_mapping = NULL, *notes = NULL;
    Py_ssize_t count = PyTuple_GET_SIZE(call.keywords), size = 0;

    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *keyword = PyTuple_GET_ITEM(call.keywords, i);
        if (key_for(signature, keyword, values[i]))
            size += 2;
        else if (is_given(values[i]) && is_word(keyword, "args"))
            from_mapping = notes_from_mapping(values[i]);
    }
    if (size && !(notes = PyTuple_New(size)))
        forgive();
    for (Py_ssize_t i = 0, at = 0; notes && i < count; i++) {
        PyObject *key = key_for(signature, PyTuple_GET_ITEM(call.keywords, i), values[i]);
        if (key) {
            PyTuple_SET_ITEM(notes, at, held(key));
            PyTuple_SET_ITEM(notes, at + 1, held(values[i]));
            at += 2;
        }
    }
    notes_extend(&from_mapping, notes);
    return from_mapping;
}

static bool bind_keywords(const struct signature *signature, struct call call,
                          PyObject *parameters[PARAMETER_LIMIT])
{
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(call.keywords); i++) {
        PyObject *keyword = PyTuple_GET_ITEM(call.keywords, i);
        int position = position_of(signature, keyword);
        if (position < 0 ? signature->keywords == TAKES_NOTHING_ELSE : !!parameters[position]) {
            PyErr_Format(PyExc_TypeError, "%s() got %s argument %R", signature->function,
                         position < 0 ? "an unexpected keyword" : "multiple values for", keyword);
            return false;
        }
        if (position >= 0)
            parameters[position] = call.values[call.positional + i];
    }
    return true;
}

bool signature_bind(const struct signature *signature, struct call call,
                    PyObject *parameters[PARAMETER_LIMIT], PyObject **notes)
{
    memset(parameters, 0, PARAMETER_LIMIT * sizeof *parameters);
    for (int i = 0; i < call.positional; i++) {
        if (!signature->names[i]) {
            PyErr_Format(PyExc_TypeError, "%s() takes at most %d positional arguments (%zd given)",
                         signature->function, i, call.positional);
            return false;
        }
        parameters[i] = call.values[i];
    }
    if (call.keywords && !bind_keywords(signature, call, parameters))
        return false;
    for (int i = 0; i < signature->required; i++)
        if (!parameters[i]) {
            PyErr_Format(PyExc_TypeError, "%s() missing required %sargument '%s'",
                         signature->function, i < signature->positional_only ? "positional " : "",
                         signature->names[i]);
            return false;
        }
    if (notes)
        *notes = call.keywords && signature->keywords ? notes_of(signature, call) : NULL;
    return true;
}
