/* A cache of the sites of the places in Python code that open spans. */
#ifndef RANKWEAVE_PYTHON_PLACES_H
#define RANKWEAVE_PYTHON_PLACES_H

#include "binding.h"
#include "caller.h"

struct place {
    rankweave_site *site; /* NULL when memory runs out */
    bool may_suspend;     /* it opens a `with` block that has an `await` or a `yield` */
};

/* The name and the category are any objects, or NULL for the function's name and the default.
 * These never raise. */
struct place place_of(struct caller caller, PyObject *name, PyObject *category);
rankweave_site *site_in(PyCodeObject *code, int line, PyObject *name, PyObject *category);

#endif
