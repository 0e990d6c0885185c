#include "span.h"

#include "notes.h"
#include "places.h"
#include "quick_method.h"
#include "threads.h"

/* An open async span. A block that is suspended cannot nest with the others of its thread. */
struct overlap {
    struct overlap *older;
    const void *frame;
    const rankweave_site *site;
    uint64_t id;
};

struct span {
    PyObject ob_base;
    PyObject *name, *category, *notes;
    PyObject *closing_notes; /* plain; they wait until this span is the innermost again */
    rankweave_site *fixed_site;
    struct overlap *overlaps;
    PyObject *bound_enter, *bound_exit; /* only while it is in the pool */
    size_t open_on_threads;
    bool is_tracked; /* by the garbage collector, which only one that may be in a cycle needs */
};

static PyTypeObject span_type;
/* Spans with only a name stay alive here with their methods bound, so that a `with` statement makes
 * no object at all. The others would keep their arguments alive, and are only recycled. */
static struct span *pool[32];
static size_t pool_index;
static struct span *spares[32];
static size_t spare_count;
/* Far from the ids that users count up to. */
static uint64_t last_overlap_id = UINT64_C(1) << 52;

ALWAYS_INLINE struct span *new_span(PyObject *name, PyObject *category, PyObject *notes)
{
    struct span *span;

    if (LIKELY(spare_count)) {
        revive((PyObject *)(span = spares[--spare_count]));
    } else if (!(span = PyObject_GC_New(struct span, &span_type))) {
        Py_XDECREF(notes);
        return NULL;
    }
    *span = (struct span){span->ob_base, .name = held(name), .category = held(category),
                          .notes = notes};
    span->is_tracked = notes || (name && !PyUnicode_CheckExact(name)) ||
                       (category && !PyUnicode_CheckExact(category));
    if (UNLIKELY(span->is_tracked))
        PyObject_GC_Track(span);
    return span;
}

PyObject *span_at(rankweave_site *site, PyObject *notes)
{
    struct span *span = new_span(NULL, NULL, notes);

    if (span)
        span->fixed_site = site;
    return (PyObject *)span;
}

ALWAYS_INLINE bool is_idle(struct span *span)
{
    return span && Py_REFCNT(span) == 2 && Py_REFCNT(span->bound_enter) == 1 &&
           Py_REFCNT(span->bound_exit) == 1 && !span->open_on_threads && !span->overlaps &&
           !span->closing_notes;
}

/* It lives on as an ordinary span, if anything else refers to it. */
static void unbind(struct span *span)
{
    Py_INCREF(span);
    Py_CLEAR(span->bound_enter);
    Py_CLEAR(span->bound_exit);
    Py_DECREF(span);
}

static __attribute__((noinline)) PyObject *replace_in_pool(PyObject *name)
{
    struct span *span = new_span(name, NULL, NULL);

    if (!span)
        return NULL;
    span->bound_enter = PyCFunction_New(&span_type.tp_methods[0], (PyObject *)span);
    span->bound_exit = PyCFunction_New(&span_type.tp_methods[1], (PyObject *)span);
    if (!span->bound_enter || !span->bound_exit) {
        unbind(span);
        Py_DECREF(span);
        return NULL;
    }
    struct span *replaced = pool[pool_index];
    pool[pool_index] = span;
    if (replaced)
        unbind(replaced);
    return (PyObject *)span;
}

ALWAYS_INLINE PyObject *pooled_span(PyObject *name)
{
    if (!is_idle(pool[pool_index])) {
        pool_index = (pool_index + 1) % COUNT_OF(pool);
        if (UNLIKELY(!is_idle(pool[pool_index])))
            return replace_in_pool(name);
    }
    struct span *span = pool[pool_index];
    Py_SETREF(span->name, held(name));
    return held((PyObject *)span);
}

static __attribute__((noinline)) PyObject *construct_with_options(struct call call)
{
    static const struct signature signature = {
        "span", 0, 1, TAKES_SPAN_NOTES, {"name", "category"}};
    PyObject *given[PARAMETER_LIMIT], *notes;

    if (!signature_bind(&signature, call, given, &notes))
        return NULL;
    return (PyObject *)new_span(is_given(given[0]) ? given[0] : NULL,
                                is_given(given[1]) ? given[1] : NULL, notes);
}

static PyObject *construct(PyObject *Py_UNUSED(type), PyObject *const *values, size_t count,
                           PyObject *keywords)
{
    if (LIKELY(PyVectorcall_NARGS(count) == 1 && !keywords && PyUnicode_CheckExact(values[0])))
        return pooled_span(values[0]);
    return construct_with_options((struct call){values, PyVectorcall_NARGS(count), keywords});
}

static PyObject *construct_from_tuple(PyTypeObject *type, PyObject *values, PyObject *keywords)
{
    return PyVectorcall_Call((PyObject *)type, values, keywords);
}

static int traverse(PyObject *self, visitproc visit, void *arg)
{
    struct span *span = (struct span *)self;

    Py_VISIT(span->name);
    Py_VISIT(span->category);
    Py_VISIT(span->notes);
    return 0;
}

static void release(PyObject *self)
{
    struct span *span = (struct span *)self;

    if (UNLIKELY(span->is_tracked))
        PyObject_GC_UnTrack(span);
    Py_XDECREF(span->name);
    Py_XDECREF(span->category);
    Py_XDECREF(span->notes);
    Py_XDECREF(span->closing_notes);
    while (UNLIKELY(span->overlaps)) {
        struct overlap *overlap = span->overlaps;
        span->overlaps = overlap->older;
        PyMem_Free(overlap);
    }
    if (LIKELY(spare_count < COUNT_OF(spares)))
        spares[spare_count++] = span;
    else
        PyObject_GC_Del(span);
}

void span_begin_with_notes(rankweave_site *site, PyObject *notes)
{
    PyObject *plain = notes_made_plain(notes);

    rankweave_begin(site);
    notes_add_to_span(plain);
    Py_XDECREF(plain);
}

static void record_overlap(const struct overlap *overlap, PyObject *plain,
                           __typeof__(rankweave_async_begin) *record)
{
    struct arguments arguments;

    arguments_open(&arguments, plain);
    record(overlap->site->name, overlap->site->category, overlap->id, arguments.items,
           arguments.count);
    arguments_close(&arguments);
}

static void begin_overlap(struct span *span, const rankweave_site *site, const void *frame)
{
    PyObject *plain = notes_made_plain(span->notes);
    struct overlap *overlap = PyMem_Malloc(sizeof *overlap);

    if (overlap) {
        *overlap = (struct overlap){span->overlaps, frame, site, ++last_overlap_id};
        span->overlaps = overlap;
        record_overlap(overlap, plain, rankweave_async_begin);
    }
    Py_XDECREF(plain);
}

/* The one that the calling code is leaving, or NULL if it leaves a span on its thread. */
static struct overlap *take_overlap(struct span *span)
{
    const void *frame = caller_of(PyThreadState_Get()).frame;
    struct overlap **link = &span->overlaps;

    while (*link && (*link)->frame != frame)
        link = &(*link)->older;
    /* An exit stack enters and leaves in different frames. */
    if (!*link && !span->open_on_threads)
        link = &span->overlaps;
    struct overlap *overlap = *link;
    if (overlap)
        *link = overlap->older;
    return overlap;
}

bool span_will_overlap(const PyCodeObject *code)
{
    if (!code || !(code->co_flags & CO_GENERATOR))
        return true;
    PyObject *answer = CALL_BACK("generator_will_overlap", NULL);
    if (!answer)
        forgive();
    Py_XDECREF(answer);
    return answer != Py_False;
}

ALWAYS_INLINE PyObject *enter(struct span *span, bool is_async)
{
    if (!RANKWEAVE_PRIVATE_IS_ON)
        return held((PyObject *)span);
    struct caller caller = caller_of(recording_thread());
    struct place place = UNLIKELY(span->fixed_site) ? (struct place){span->fixed_site, false}
                                                    : place_of(caller, span->name, span->category);
    if (UNLIKELY(!place.site))
        return held((PyObject *)span);
    if (is_async || (UNLIKELY(place.may_suspend) && span_will_overlap(caller.code))) {
        begin_overlap(span, place.site, caller.frame);
    } else {
        span->open_on_threads++;
        if (UNLIKELY(span->notes))
            span_begin_with_notes(place.site, span->notes);
        else
            rankweave_begin(place.site);
    }
    return held((PyObject *)span);
}

static __attribute__((noinline)) void leave_slowly(struct span *span, PyObject *exception_type)
{
    PyObject *plain = span->closing_notes;

    span->closing_notes = NULL;
    notes_extend(&plain, notes_from_exception(exception_type));
    struct overlap *overlap = take_overlap(span);
    if (overlap) {
        record_overlap(overlap, plain, rankweave_async_end);
        PyMem_Free(overlap);
    } else if (span->open_on_threads) {
        span->open_on_threads--;
        notes_add_to_span(plain);
        rankweave_end();
    }
    Py_XDECREF(plain);
}

static PyObject *leave(PyObject *self, PyObject *const *values, Py_ssize_t count)
{
    struct span *span = (struct span *)self;
    PyObject *exception_type = count ? values[0] : Py_None;

    if (UNLIKELY(exception_type != Py_None || span->overlaps || span->closing_notes)) {
        leave_slowly(span, exception_type);
    } else if (span->open_on_threads) {
        span->open_on_threads--;
        rankweave_end();
    }
    Py_RETURN_NONE;
}

static PyObject *enter_plainly(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    return enter((struct span *)self, false);
}

static PyObject *enter_quickly(PyObject *bound, PyObject *const *Py_UNUSED(values),
                               size_t Py_UNUSED(count), PyObject *Py_UNUSED(keywords))
{
    return enter((struct span *)((struct bound_method *)bound)->self, false);
}

static PyObject *leave_quickly(PyObject *bound, PyObject *const *values, size_t count,
                               PyObject *Py_UNUSED(keywords))
{
    return leave(((struct bound_method *)bound)->self, values, PyVectorcall_NARGS(count));
}

static PyObject *enter_async(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    return CALL_BACK("ready", "(N)", enter((struct span *)self, true));
}

static PyObject *leave_async(PyObject *self, PyObject *const *values, Py_ssize_t count)
{
    return CALL_BACK("ready", "(N)", leave(self, values, count));
}

static PyObject *annotate(PyObject *self, PyObject *const *values, Py_ssize_t count,
                          PyObject *keywords)
{
    static const struct signature signature = {"annotate", 0, 0, TAKES_SPAN_NOTES, {NULL}};
    struct span *span = (struct span *)self;
    PyObject *given[PARAMETER_LIMIT], *notes = NULL;
    bool is_open = span->open_on_threads || span->overlaps;

    if (!signature_bind(&signature, (struct call){values, count, keywords}, given,
                        is_open ? &notes : NULL))
        return NULL;
    notes_extend(&span->closing_notes, notes_made_plain(notes));
    Py_XDECREF(notes);
    Py_RETURN_NONE;
}

/* The pool binds the first two. */
static PyMethodDef methods[] = {
    {"__enter__", enter_plainly, METH_NOARGS, "__enter__($self, /)\n--\n\n"},
    {"__exit__", AS_METHOD(leave), METH_FASTCALL, "__exit__($self, /, *exception)\n--\n\n"},
    {"__aenter__", enter_async, METH_NOARGS, "__aenter__($self, /)\n--\n\n"},
    {"__aexit__", AS_METHOD(leave_async), METH_FASTCALL, "__aexit__($self, /, *exception)\n--\n\n"},
    {"annotate", AS_METHOD(annotate), METH_FASTCALL | METH_KEYWORDS,
     "annotate($self, /, *, color=None, text=None, args=None, **more)\n--\n\n"
     "Adds to this span while it is open, even from inside another."},
    {0},
};

static PyTypeObject span_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "rankweave.span",
    .tp_doc = "span(name=None, /, category='python', *, color=None, text=None, args=None, **more)"
              "\n--\n\nTimes a `with` or `async with` block. Other keywords are its arguments.",
    .tp_basicsize = sizeof(struct span),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_new = construct_from_tuple,
    .tp_vectorcall = construct,
    .tp_dealloc = release,
    .tp_traverse = traverse,
    .tp_methods = methods,
};

bool span_set_up(PyObject *module)
{
    return PyModule_AddType(module, &span_type) == 0 &&
           quicken_method(&span_type, "__enter__", enter_quickly,
                          offsetof(struct span, bound_enter)) &&
           quicken_method(&span_type, "__exit__", leave_quickly, offsetof(struct span, bound_exit));
}
