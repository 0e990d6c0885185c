#include "quick_method.h"

struct descriptor {
    PyObject ob_base;
    PyTypeObject *owner;
    PyObject *ordinary;
    vectorcallfunc call;
    size_t ready_offset;
};

static struct bound_method *spares[32];
static size_t spare_count;

static void release_bound(PyObject *object)
{
    struct bound_method *bound = (struct bound_method *)object;
    PyObject *self = bound->self;

    if (LIKELY(spare_count < COUNT_OF(spares)))
        spares[spare_count++] = bound;
    else
        PyObject_Free(bound);
    Py_DECREF(self);
}

static PyTypeObject bound_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "rankweave._native.bound_method",
    .tp_basicsize = sizeof(struct bound_method),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_dealloc = release_bound,
    .tp_vectorcall_offset = offsetof(struct bound_method, call),
    .tp_call = PyVectorcall_Call,
};

static PyObject *bind(PyObject *object, PyObject *self, PyObject *Py_UNUSED(type))
{
    const struct descriptor *descriptor = (struct descriptor *)object;
    struct bound_method *bound;

    if (UNLIKELY(!self || !Py_IS_TYPE(self, descriptor->owner)))
        return held(descriptor->ordinary);
    PyObject *ready = *(PyObject **)((char *)self + descriptor->ready_offset);
    if (LIKELY(ready))
        return held(ready);
    if (LIKELY(spare_count))
        revive((PyObject *)(bound = spares[--spare_count]));
    else if (!(bound = PyObject_New(struct bound_method, &bound_type)))
        return NULL;
    bound->call = descriptor->call;
    bound->self = held(self);
    return (PyObject *)bound;
}

static PyTypeObject descriptor_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "rankweave._native.quick_method",
    .tp_basicsize = sizeof(struct descriptor),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_descr_get = bind,
};

bool quicken_method(PyTypeObject *type, const char *name, vectorcallfunc call, size_t ready_offset)
{
    if (PyType_Ready(&bound_type) < 0 || PyType_Ready(&descriptor_type) < 0)
        return false;
    struct descriptor *descriptor = PyObject_New(struct descriptor, &descriptor_type);
    if (!descriptor)
        return false;
    descriptor->owner = type;
    descriptor->ordinary = held(PyDict_GetItemString(type->tp_dict, name));
    descriptor->call = call;
    descriptor->ready_offset = ready_offset;
    bool is_set = PyDict_SetItemString(type->tp_dict, name, (PyObject *)descriptor) == 0;
    Py_DECREF(descriptor);
    PyType_Modified(type);
    return is_set;
}
