/* The type `cuda_span`. */
#ifndef RANKWEAVE_PYTHON_CUDA_SPAN_H
#define RANKWEAVE_PYTHON_CUDA_SPAN_H

#include "binding.h"

bool cuda_span_set_up(PyObject *module);

#endif
