#include "traced.h"

#include "notes.h"
#include "places.h"
#include "span.h"
#include "threads.h"

/* An argument to record. */
struct choice {
    PyObject *name;
    Py_ssize_t position; /* -1 if it has none */
    int may_be_keyword;
    PyObject *fallback; /* its default, or NULL */
};

struct traced {
    PyVarObject ob_base;
    vectorcallfunc call;
    PyObject *function, *attributes, *weak_references;
    PyObject *notes;
    PyObject *choice_owner; /* the choices borrow from it */
    rankweave_site *site;
    struct choice choices[];
};

static PyObject *chosen_value(const struct choice *choice, struct call call)
{
    if (choice->position >= 0 && choice->position < call.positional)
        return call.values[choice->position];
    if (call.keywords && choice->may_be_keyword)
        for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(call.keywords); i++)
            if (PyUnicode_Compare(PyTuple_GET_ITEM(call.keywords, i), choice->name) == 0)
                return call.values[call.positional + i];
    return choice->fallback;
}

static PyObject *notes_of_call(const struct traced *traced, struct call call)
{
    PyObject *notes = held(traced->notes);

    for (Py_ssize_t i = 0; i < traced->ob_base.ob_size; i++) {
        PyObject *value = chosen_value(&traced->choices[i], call);
        PyObject *pair = value ? PyTuple_Pack(2, traced->choices[i].name, value) : NULL;
        if (value && !pair)
            forgive();
        notes_extend(&notes, pair);
    }
    return notes;
}

static void note_exception(void)
{
    PyObject *type, *value, *traceback;

    PyErr_Fetch(&type, &value, &traceback);
    PyObject *notes = type ? notes_from_exception(type) : NULL;
    notes_add_to_span(notes);
    Py_XDECREF(notes);
    PyErr_Restore(type, value, traceback);
}

static PyObject *call_traced(PyObject *self, PyObject *const *values, size_t count,
                             PyObject *keywords)
{
    const struct traced *traced = (struct traced *)self;

    if (!RANKWEAVE_PRIVATE_IS_ON)
        return PyObject_Vectorcall(traced->function, values, count, keywords);
    recording_thread();
    if (traced->notes || traced->ob_base.ob_size) {
        PyObject *notes =
            notes_of_call(traced, (struct call){values, PyVectorcall_NARGS(count), keywords});
        span_begin_with_notes(traced->site, notes);
        Py_XDECREF(notes);
    } else {
        rankweave_begin(traced->site);
    }
    PyObject *result = PyObject_Vectorcall(traced->function, values, count, keywords);
    if (UNLIKELY(!result))
        note_exception();
    rankweave_end();
    return result;
}

static PyObject *span_for(PyObject *self, PyObject *const *values, Py_ssize_t count,
                          PyObject *keywords)
{
    const struct traced *traced = (struct traced *)self;

    return span_at(traced->site, notes_of_call(traced, (struct call){values, count, keywords}));
}

static bool add_note(PyObject **notes, PyObject *key, PyObject *value)
{
    PyObject *pair = is_given(value) ? PyTuple_Pack(2, key, value) : NULL;

    notes_extend(notes, pair);
    return pair || !is_given(value);
}

static PyObject *construct(PyTypeObject *type, PyObject *values, PyObject *Py_UNUSED(keywords))
{
    PyObject *function, *source, *name, *category, *color, *text, *choices;

    if (!PyArg_ParseTuple(values, "OOOOOOO!", &function, &source, &name, &category, &color, &text,
                          &PyTuple_Type, &choices))
        return NULL;
    struct traced *traced = (struct traced *)type->tp_alloc(type, PyTuple_GET_SIZE(choices));
    if (!traced)
        return NULL;
    PyCodeObject *code = PyCode_Check(source) ? (PyCodeObject *)source : NULL;
    traced->call = call_traced;
    traced->function = held(function);
    traced->choice_owner = held(choices);
    traced->site =
        site_in(code, code ? code->co_firstlineno : 0, name, is_given(category) ? category : NULL);
    bool is_made = (traced->site || PyErr_NoMemory()) &&
                   add_note(&traced->notes, color_key, color) &&
                   add_note(&traced->notes, text_key, text);
    for (Py_ssize_t i = 0; is_made && i < PyTuple_GET_SIZE(choices); i++) {
        struct choice *choice = &traced->choices[i];
        is_made = PyArg_ParseTuple(PyTuple_GET_ITEM(choices, i), "Unp|O", &choice->name,
                                   &choice->position, &choice->may_be_keyword, &choice->fallback);
    }
    if (!is_made)
        Py_CLEAR(traced);
    return (PyObject *)traced;
}

static int traverse(PyObject *self, visitproc visit, void *arg)
{
    struct traced *traced = (struct traced *)self;

    Py_VISIT(traced->function);
    Py_VISIT(traced->attributes);
    Py_VISIT(traced->notes);
    Py_VISIT(traced->choice_owner);
    return 0;
}

static void release(PyObject *self)
{
    struct traced *traced = (struct traced *)self;

    PyObject_GC_UnTrack(self);
    if (traced->weak_references)
        PyObject_ClearWeakRefs(self);
    Py_XDECREF(traced->function);
    Py_XDECREF(traced->attributes);
    Py_XDECREF(traced->notes);
    Py_XDECREF(traced->choice_owner);
    PyObject_GC_Del(self);
}

static PyObject *bind(PyObject *self, PyObject *instance, PyObject *Py_UNUSED(type))
{
    return is_given(instance) ? PyMethod_New(self, instance) : held(self);
}

static PyObject *get_attribute(PyObject *self, PyObject *name)
{
    PyObject *value = PyObject_GenericGetAttr(self, name);

    if (value || !PyErr_ExceptionMatches(PyExc_AttributeError))
        return value;
    PyErr_Clear();
    return PyObject_GetAttr(((struct traced *)self)->function, name);
}

/* Frameworks look for functions with isinstance(). */
static PyObject *get_class(PyObject *self, void *Py_UNUSED(closure))
{
    PyObject *function = ((struct traced *)self)->function;

    return PyObject_Type(PyFunction_Check(function) ? function : self);
}

static PyObject *represent(PyObject *self)
{
    return PyUnicode_FromFormat("<traced %R>", ((struct traced *)self)->function);
}

/* It is pickled by name, as a function is. */
static PyObject *reduce(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    return PyObject_GetAttrString(self, "__qualname__");
}

static PyMethodDef methods[] = {
    {"_span_for", AS_METHOD(span_for), METH_FASTCALL | METH_KEYWORDS, NULL},
    {"__reduce__", reduce, METH_NOARGS, NULL},
    {"__reduce_ex__", reduce, METH_O, NULL},
    {0},
};

static PyGetSetDef properties[] = {
    {"__class__", get_class, NULL, NULL, NULL},
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, NULL, NULL},
    {0},
};

static PyTypeObject traced_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "rankweave._native.TracedFunction",
    .tp_basicsize = sizeof(struct traced),
    .tp_itemsize = sizeof(struct choice),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL |
                Py_TPFLAGS_METHOD_DESCRIPTOR,
    .tp_new = construct,
    .tp_dealloc = release,
    .tp_traverse = traverse,
    .tp_vectorcall_offset = offsetof(struct traced, call),
    .tp_dictoffset = offsetof(struct traced, attributes),
    .tp_weaklistoffset = offsetof(struct traced, weak_references),
    .tp_call = PyVectorcall_Call,
    .tp_descr_get = bind,
    .tp_getattro = get_attribute,
    .tp_repr = represent,
    .tp_methods = methods,
    .tp_getset = properties,
};

bool traced_set_up(PyObject *module)
{
    return PyModule_AddType(module, &traced_type) == 0;
}
