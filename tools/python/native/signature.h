/* Matches a call's arguments to parameters, without a tuple or a dict. */
#ifndef RANKWEAVE_PYTHON_SIGNATURE_H
#define RANKWEAVE_PYTHON_SIGNATURE_H

#include "binding.h"

enum {
    PARAMETER_LIMIT = 6
};

enum keywords {
    TAKES_NOTHING_ELSE,
    TAKES_ARGS,      /* `args=`, and any other keyword as an argument of the event */
    TAKES_SPAN_NOTES /* those, `text=` and `color=` */
};

struct signature {
    const char *function;
    int required, positional_only;
    enum keywords keywords;
    const char *names[PARAMETER_LIMIT + 1];
};

struct call {
    PyObject *const *values;
    Py_ssize_t positional;
    PyObject *keywords;
};

/* Sets each parameter to a borrowed value or NULL, and `*notes`, unless that pointer is NULL, to
 * new notes. False after a TypeError. */
bool signature_bind(const struct signature *signature, struct call call,
                    PyObject *parameters[PARAMETER_LIMIT], PyObject **notes);

#endif
