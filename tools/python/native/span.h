/* The type `span`. */
#ifndef RANKWEAVE_PYTHON_SPAN_H
#define RANKWEAVE_PYTHON_SPAN_H

#include "binding.h"
#include "signature.h"

bool span_set_up(PyObject *module);

/* A span with this site, wherever it is entered. Takes over the notes. */
PyObject *span_at(rankweave_site *site, PyObject *notes);

/* Opens a span on the thread. The notes need not be plain. */
void span_begin_with_notes(rankweave_site *site, PyObject *notes);

/* Whether a block of this code that may be suspended can overlap others of its thread. */
bool span_will_overlap(const PyCodeObject *code);

#endif
