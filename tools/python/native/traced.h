/* The type behind @traced: it stands in for a function and adds no Python frame. */
#ifndef RANKWEAVE_PYTHON_TRACED_H
#define RANKWEAVE_PYTHON_TRACED_H

#include "binding.h"

bool traced_set_up(PyObject *module);

#endif
