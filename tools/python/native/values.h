/* Turns any Python object into something that can be recorded. Nothing here raises. */
#ifndef RANKWEAVE_PYTHON_VALUES_H
#define RANKWEAVE_PYTHON_VALUES_H

#include "binding.h"

bool values_set_up(void);

/* A new reference to a text: an exact str with no NUL, for which utf8_of() cannot fail. */
PyObject *text_of(PyObject *value);

static inline const char *utf8_of(PyObject *text)
{
    return PyUnicode_AsUTF8(text);
}

/* A new reference to a bool, an int of 64 bits, a float or a text. */
PyObject *plain_value(PyObject *value);

/* These are false if it is no such number. */
bool integer_of(PyObject *value, int64_t *integer);
bool real_of(PyObject *value, double *real);

/* An integer's low bits, or else a hash of the text that is the same in every process. */
uint64_t id_of(PyObject *value);
/* An integer's value, or else the object's own address. */
const void *address_of(PyObject *value);

#endif
