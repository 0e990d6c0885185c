#include "notes.h"

#include "values.h"

PyObject *text_key, *color_key;

bool notes_set_up(void)
{
    text_key = PyUnicode_FromString("text");
    color_key = PyUnicode_FromString("color");
    return text_key && color_key;
}

static PyObject *forgiven(PyObject *notes)
{
    if (!notes)
        forgive();
    return notes;
}

void notes_extend(PyObject **notes, PyObject *more)
{
    if (!more || !*notes) {
        *notes = more ? more : *notes;
        return;
    }
    /* Allocating may let another thread in, which may share the span that has these notes. */
    PyObject *first = held(*notes), *both = forgiven(PySequence_Concat(first, more));
    if (both)
        Py_XSETREF(*notes, both);
    Py_DECREF(first);
    Py_DECREF(more);
}

PyObject *notes_from_mapping(PyObject *mapping)
{
    PyObject *key, *value;

    if (!PyDict_CheckExact(mapping))
        return forgiven(CALL_BACK("flattened", "(O)", mapping));
    Py_ssize_t size = 2 * PyDict_GET_SIZE(mapping);
    PyObject *notes = forgiven(PyTuple_New(size));
    if (notes && size != 2 * PyDict_GET_SIZE(mapping))
        Py_CLEAR(notes);
    for (Py_ssize_t at = 0, i = 0; notes && PyDict_Next(mapping, &at, &key, &value); i += 2) {
        PyTuple_SET_ITEM(notes, i, held(key));
        PyTuple_SET_ITEM(notes, i + 1, held(value));
    }
    return notes;
}

PyObject *notes_from_exception(PyObject *type)
{
    if (!PyType_Check(type) || type == PyExc_GeneratorExit)
        return NULL;
    return forgiven(Py_BuildValue("(ss)", "exception", ((PyTypeObject *)type)->tp_name));
}

/* A colour gets the form that rankweave_span_color() gives it, which async spans can have too. */
static PyObject *plain_note(const PyObject *key, PyObject *value)
{
    if (key == color_key && PyIndex_Check(value)) {
        char text[] = "#rrggbb";
        uint64_t rgb = id_of(value);
        for (int digit = 6; digit; digit--, rgb >>= 4)
            text[digit] = "0123456789abcdef"[rgb % 16];
        PyObject *color = forgiven(PyUnicode_FromString(text));
        if (color)
            return color;
    }
    return key == text_key ? text_of(value) : plain_value(value);
}

PyObject *notes_made_plain(PyObject *notes)
{
    PyObject *plain = notes ? forgiven(PyTuple_New(PyTuple_GET_SIZE(notes))) : NULL;

    if (!plain)
        return NULL;
    /* The user's code must not come across it half filled. */
    PyObject_GC_UnTrack(plain);
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(notes); i += 2) {
        PyObject *key = PyTuple_GET_ITEM(notes, i), *value = PyTuple_GET_ITEM(notes, i + 1);
        PyTuple_SET_ITEM(plain, i, text_of(key));
        PyTuple_SET_ITEM(plain, i + 1, plain_note(key, value));
    }
    return plain;
}

PyObject *notes_made_numbers(PyObject *notes)
{
    PyObject *numbers = NULL;
    double real;

    for (Py_ssize_t i = 0; notes && i < PyTuple_GET_SIZE(notes); i += 2)
        if (real_of(PyTuple_GET_ITEM(notes, i + 1), &real)) {
            PyObject *key = text_of(PyTuple_GET_ITEM(notes, i));
            notes_extend(&numbers, forgiven(Py_BuildValue("(Nd)", key, real)));
        }
    return numbers;
}

static rankweave_arg argument_at(PyObject *notes, Py_ssize_t index)
{
    const char *key = utf8_of(PyTuple_GET_ITEM(notes, index));
    PyObject *value = PyTuple_GET_ITEM(notes, index + 1);

    if (PyBool_Check(value))
        return rankweave_bool(key, value == Py_True);
    if (PyLong_Check(value))
        return rankweave_int(key, PyLong_AsLongLong(value));
    if (PyUnicode_Check(value))
        return rankweave_string(key, utf8_of(value));
    return rankweave_float(key, PyFloat_AS_DOUBLE(value));
}

void arguments_open(struct arguments *arguments, PyObject *notes)
{
    size_t count = notes ? (size_t)PyTuple_GET_SIZE(notes) / 2 : 0;
    rankweave_arg *many =
        count > COUNT_OF(arguments->few) ? PyMem_Calloc(count, sizeof *many) : NULL;

    arguments->items = many ? many : arguments->few;
    arguments->count = many ? count : MIN(count, COUNT_OF(arguments->few));
    for (size_t i = 0; i < arguments->count; i++)
        arguments->items[i] = argument_at(notes, 2 * (Py_ssize_t)i);
}

void arguments_close(struct arguments *arguments)
{
    if (arguments->items != arguments->few)
        PyMem_Free(arguments->items);
}

void notes_add_to_span(PyObject *notes)
{
    struct arguments arguments;

    arguments_open(&arguments, notes);
    if (arguments.count)
        rankweave_span_args(arguments.items, arguments.count);
    arguments_close(&arguments);
}
