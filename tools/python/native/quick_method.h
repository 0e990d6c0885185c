/* A `with` statement binds __enter__ and __exit__ anew each time, and ordinary bound methods are
 * objects of the garbage collector, which cost more than recording the span. These are recycled. */
#ifndef RANKWEAVE_PYTHON_QUICK_METHOD_H
#define RANKWEAVE_PYTHON_QUICK_METHOD_H

#include "binding.h"

/* What the vectorcall function of a quick method gets as its callable. */
struct bound_method {
    PyObject ob_base;
    vectorcallfunc call;
    PyObject *self;
};

/* Makes instances of a ready type bind its method `name` to `call`, unless they have a bound one
 * at `ready_offset`. The type itself still gives the ordinary method. */
bool quicken_method(PyTypeObject *type, const char *name, vectorcallfunc call, size_t ready_offset);

#endif
