/* What an event carries beside its name: a flat tuple of keys and values, or NULL for nothing.
 * Nothing here raises. */
#ifndef RANKWEAVE_PYTHON_NOTES_H
#define RANKWEAVE_PYTHON_NOTES_H

#include "binding.h"

/* These very objects, as keys, stand for a span's text and colour. */
extern HIDDEN PyObject *text_key, *color_key;

bool notes_set_up(void);

/* Takes over `more`. */
void notes_extend(PyObject **notes, PyObject *more);
PyObject *notes_from_mapping(PyObject *mapping);
/* NULL for what only closes a generator. */
PyObject *notes_from_exception(PyObject *type);

/* New notes of texts and plain values. This may run the user's code. */
PyObject *notes_made_plain(PyObject *notes);
/* The same for a counter's series: what is no number is left out. */
PyObject *notes_made_numbers(PyObject *notes);

/* Adds plain notes to the thread's innermost span. */
void notes_add_to_span(PyObject *notes);

/* Plain notes as the C API takes them. It borrows from the notes. */
struct arguments {
    rankweave_arg *items;
    size_t count;
    rankweave_arg few[16];
};

void arguments_open(struct arguments *arguments, PyObject *notes);
void arguments_close(struct arguments *arguments);

#endif
