#include "cuda_span.h"

#include "notes.h"
#include "places.h"
#include "sources/cuda/spans.h"
#include "span.h"
#include "threads.h"

/* One object may be entered again while it is open, and on several threads. */
struct entry {
    struct entry *older;
    const PyThreadState *thread;
    struct timing *timing;
    bool is_open_on_thread;
};

struct cuda_span {
    PyObject ob_base;
    PyObject *name, *category, *notes;
    PyObject *stream; /* NULL for the current one; held, since it may own the handle */
    void *handle;
    struct entry *entries;
};

static PyTypeObject cuda_span_type;

/* False with an exception. */
static bool find_handle(PyObject *stream, void **handle)
{
    PyObject *number = CALL_BACK("stream_handle", "(O)", stream);

    *handle = number ? PyLong_AsVoidPtr(number) : NULL;
    Py_XDECREF(number);
    return !PyErr_Occurred();
}

static PyObject *construct(PyObject *Py_UNUSED(type), PyObject *const *values, size_t count,
                           PyObject *keywords)
{
    static const struct signature signature = {
        "cuda_span", 0, 1, TAKES_SPAN_NOTES, {"name", "stream", "category"}};
    PyObject *given[PARAMETER_LIMIT], *notes;
    struct cuda_span *span;
    void *handle = NULL;

    if (!signature_bind(&signature, (struct call){values, PyVectorcall_NARGS(count), keywords},
                        given, &notes))
        return NULL;
    if ((is_given(given[1]) && !find_handle(given[1], &handle)) ||
        !(span = PyObject_GC_New(struct cuda_span, &cuda_span_type))) {
        Py_XDECREF(notes);
        return NULL;
    }
    *span = (struct cuda_span){span->ob_base,
                               .name = is_given(given[0]) ? held(given[0]) : NULL,
                               .stream = is_given(given[1]) ? held(given[1]) : NULL,
                               .category = is_given(given[2]) ? held(given[2]) : NULL,
                               .notes = notes,
                               .handle = handle};
    PyObject_GC_Track(span);
    return (PyObject *)span;
}

static PyObject *construct_from_tuple(PyTypeObject *type, PyObject *values, PyObject *keywords)
{
    return PyVectorcall_Call((PyObject *)type, values, keywords);
}

static int traverse(PyObject *self, visitproc visit, void *arg)
{
    const struct cuda_span *span = (struct cuda_span *)self;
    PyObject *parts[] = {span->name, span->category, span->notes, span->stream};

    for (size_t i = 0; i < COUNT_OF(parts); i++)
        Py_VISIT(parts[i]);
    return 0;
}

static void release(PyObject *self)
{
    struct cuda_span *span = (struct cuda_span *)self;

    PyObject_GC_UnTrack(span);
    for (struct entry *entry; (entry = span->entries); PyMem_Free(entry)) {
        span->entries = entry->older;
        cuda_timing_abandon(entry->timing);
    }
    Py_XDECREF(span->name);
    Py_XDECREF(span->category);
    Py_XDECREF(span->notes);
    Py_XDECREF(span->stream);
    PyObject_GC_Del(span);
}

/* A stream whose queue is full makes CUDA wait, perhaps for a callback that needs the GIL. */
static struct timing *begin_timing(rankweave_site *site, void *handle)
{
    PyThreadState *thread = PyEval_SaveThread();
    struct timing *timing = cuda_timing_begin(site, handle);

    PyEval_RestoreThread(thread);
    return timing;
}

static void end_timing(struct timing *timing)
{
    PyThreadState *thread = PyEval_SaveThread();

    cuda_timing_end(timing);
    PyEval_RestoreThread(thread);
}

static PyObject *enter(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    struct cuda_span *span = (struct cuda_span *)self;
    void *handle = span->handle;

    if (!RANKWEAVE_PRIVATE_IS_ON)
        return held(self);
    if (!span->stream && !find_handle(Py_None, &handle))
        forgive();
    const PyThreadState *thread = recording_thread();
    struct caller caller = caller_of(PyThreadState_Get());
    struct place place = place_of(caller, span->name, span->category);
    /* A block that is suspended cannot nest on its thread, which then shows only the launch. */
    bool nests = !place.may_suspend || !span_will_overlap(caller.code);
    struct entry *entry = place.site ? PyMem_Malloc(sizeof *entry) : NULL;

    if (!entry)
        return held(self);
    span_begin_with_notes(place.site, span->notes);
    struct timing *timing = begin_timing(place.site, handle);
    *entry = (struct entry){span->entries, thread, timing, nests};
    span->entries = entry;
    if (!nests)
        rankweave_end();
    return held(self);
}

static struct entry *take_entry(struct cuda_span *span)
{
    struct entry **link = &span->entries;

    while (*link && (*link)->thread != PyThreadState_Get())
        link = &(*link)->older;
    /* A generator may go on in another thread. */
    if (!*link && span->entries && !span->entries->is_open_on_thread)
        link = &span->entries;
    struct entry *entry = *link;
    if (entry)
        *link = entry->older;
    return entry;
}

static PyObject *leave(PyObject *self, PyObject *const *values, Py_ssize_t count)
{
    struct entry *entry = take_entry((struct cuda_span *)self);

    if (entry && entry->timing)
        end_timing(entry->timing);
    if (entry && entry->is_open_on_thread) {
        PyObject *notes = notes_from_exception(count ? values[0] : Py_None);

        notes_add_to_span(notes);
        Py_XDECREF(notes);
        rankweave_end();
    }
    PyMem_Free(entry);
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"__enter__", enter, METH_NOARGS, "__enter__($self, /)\n--\n\n"},
    {"__exit__", AS_METHOD(leave), METH_FASTCALL, "__exit__($self, /, *exception)\n--\n\n"},
    {0},
};

static PyTypeObject cuda_span_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "rankweave.cuda_span",
    .tp_doc = "cuda_span(name=None, /, stream=None, category='python', *, color=None, text=None, "
              "args=None, **more)\n--\n\n"
              "A span that also times the work which its `with` block puts on a CUDA stream.",
    .tp_basicsize = sizeof(struct cuda_span),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_new = construct_from_tuple,
    .tp_vectorcall = construct,
    .tp_dealloc = release,
    .tp_traverse = traverse,
    .tp_methods = methods,
};

bool cuda_span_set_up(PyObject *module)
{
    return PyModule_AddType(module, &cuda_span_type) == 0;
}
