/* The recording functions. Each is a row: its parameters, their kinds and a call of the C API. */
#include "notes.h"
#include "places.h"
#include "signature.h"
#include "span.h"
#include "threads.h"
#include "values.h"

#include <string.h>

/* Python's logging levels. */
enum {
    LOGGING_INFO = 20,
    LOGGING_WARNING = 30,
    LOGGING_ERROR = 40
};

union value {
    PyObject *object;         /* o; NULL for None */
    const char *text;         /* t; NULL for None. c is a category */
    int64_t integer;          /* i; -1 if it is optional and left out */
    double real;              /* r */
    uint64_t id;              /* k */
    const void *address;      /* a */
    rankweave_lock_mode mode; /* m */
};

struct event {
    struct signature signature;
    /* A letter for each parameter. After them, ! records even while tracing is off, and # makes
     * the arguments numbers. */
    const char *kinds;
    void (*record)(const union value *given, PyObject *notes, const struct arguments *arguments);
};

static bool convert(char kind, PyObject *object, bool is_required, union value *value,
                    PyObject **owner)
{
    switch (kind) {
    case 't':
    case 'c':
        *owner = is_given(object) ? text_of(object) : NULL;
        value->text = *owner ? utf8_of(*owner) : kind == 'c' ? DEFAULT_CATEGORY : NULL;
        return true;
    case 'i':
        if (object && integer_of(object, &value->integer))
            return true;
        value->integer = -1;
        return !is_required;
    case 'r':
        return real_of(object, &value->real);
    case 'k':
        value->id = id_of(object);
        return true;
    case 'a':
        value->address = address_of(object);
        return true;
    case 'm': {
        int is_shared = object ? PyObject_IsTrue(object) : 0;
        if (is_shared < 0)
            forgive();
        value->mode = is_shared > 0 ? RANKWEAVE_LOCK_SHARED : RANKWEAVE_LOCK_EXCLUSIVE;
        return true;
    }
    default:
        value->object = is_given(object) ? object : NULL;
        return true;
    }
}

static PyObject *record_event(const struct event *event, struct call call)
{
    const struct signature *signature = &event->signature;
    PyObject *objects[PARAMETER_LIMIT], *owners[PARAMETER_LIMIT] = {NULL}, *notes = NULL;
    union value given[PARAMETER_LIMIT];
    struct arguments arguments;
    bool is_wanted = RANKWEAVE_PRIVATE_IS_ON || strchr(event->kinds, '!');

    if (!signature_bind(signature, call, objects, is_wanted ? &notes : NULL))
        return NULL;
    if (!is_wanted)
        Py_RETURN_NONE;
    if (!strchr(event->kinds, '!'))
        recording_thread();
    for (int i = 0; is_wanted && signature->names[i]; i++)
        is_wanted =
            convert(event->kinds[i], objects[i], i < signature->required, &given[i], &owners[i]);
    if (notes)
        Py_SETREF(notes,
                  strchr(event->kinds, '#') ? notes_made_numbers(notes) : notes_made_plain(notes));
    arguments_open(&arguments, signature->keywords == TAKES_ARGS ? notes : NULL);
    if (is_wanted)
        event->record(given, notes, &arguments);
    arguments_close(&arguments);
    Py_XDECREF(notes);
    for (int i = 0; signature->names[i]; i++)
        Py_XDECREF(owners[i]);
    Py_RETURN_NONE;
}

static void begin_here(PyObject *name, PyObject *category, PyObject *notes)
{
    rankweave_begin(place_of(caller_of(PyThreadState_Get()), name, category).site);
    notes_add_to_span(notes);
}

static rankweave_level level_of(int64_t level)
{
    if (level >= LOGGING_WARNING)
        return level >= LOGGING_ERROR ? RANKWEAVE_LEVEL_ERROR : RANKWEAVE_LEVEL_WARNING;
    return level >= LOGGING_INFO || level < 0 ? RANKWEAVE_LEVEL_INFO : RANKWEAVE_LEVEL_DEBUG;
}

#define UNPACK(...) __VA_ARGS__
#define TEXT(index) given[index].text
#define ARGUMENTS arguments->items, arguments->count
#define MORE "args=None, **more"
#define SPAN_NOTES "*, color=None, text=None, " MORE
#define CATEGORY "category='" DEFAULT_CATEGORY "'"

/* name, its signature as Python shows it, its documentation,
 * (required, positional only, keywords, {names}), kinds, what it does */
/* clang-format off */
#define EVENTS(X)                                                                                  \
    X(begin, "name=None, /, " CATEGORY ", " SPAN_NOTES, "Opens a span on this thread.",            \
      (0, 1, TAKES_SPAN_NOTES, {"name", "category"}), "oo",                                        \
      begin_here(given[0].object, given[1].object, notes))                                         \
    X(end, "", "Closes this thread's innermost span.",                                             \
      (0, 0, TAKES_NOTHING_ELSE, {NULL}), "", rankweave_end())                                     \
    X(annotate, SPAN_NOTES, "Adds to this thread's innermost span.",                               \
      (0, 0, TAKES_SPAN_NOTES, {NULL}), "", notes_add_to_span(notes))                              \
    X(add_slice, "track, name, start_ns, end_ns, /, " CATEGORY ", *, " MORE,                       \
      "Records a slice with given times on a named track.",                                        \
      (4, 4, TAKES_ARGS, {"track", "name", "start_ns", "end_ns", "category"}), "ttiic",            \
      rankweave_add_slice(TEXT(0), TEXT(1), TEXT(4), given[2].integer, given[3].integer, ARGUMENTS))   \
    X(async_begin, "name, id, /, " CATEGORY ", *, " MORE,                                          \
      "Opens a span that may overlap others and end on any thread.",                               \
      (2, 2, TAKES_ARGS, {"name", "id", "category"}), "tkc",                                       \
      rankweave_async_begin(TEXT(0), TEXT(2), given[1].id, ARGUMENTS))                             \
    X(async_end, "name, id, /, " CATEGORY ", *, " MORE,                                            \
      "Closes the async span with this name, id and category.",                                    \
      (2, 2, TAKES_ARGS, {"name", "id", "category"}), "tkc",                                       \
      rankweave_async_end(TEXT(0), TEXT(2), given[1].id, ARGUMENTS))                               \
    X(instant, "name, /, " CATEGORY ", *, " MORE, "Marks a moment.",                               \
      (1, 1, TAKES_ARGS, {"name", "category"}), "tc",                                              \
      rankweave_instant(TEXT(0), TEXT(1), ARGUMENTS))                                              \
    X(log, "text, level=20", "Records a message, at a level of the logging module.",               \
      (1, 0, TAKES_NOTHING_ELSE, {"text", "level"}), "ti",                                         \
      rankweave_log(level_of(given[1].integer), TEXT(0)))                                          \
    X(counter, "name, value", "Records a counter's value.",                                        \
      (2, 0, TAKES_NOTHING_ELSE, {"name", "value"}), "tr",                                         \
      rankweave_counter(TEXT(0), given[1].real))                                                   \
    X(counters, "name, /, category='counter', *, " MORE, "Records a value for each series.",       \
      (1, 1, TAKES_ARGS, {"name", "category"}), "tt#",                                             \
      rankweave_counters(TEXT(0), TEXT(1), ARGUMENTS))                                             \
    X(frame, "name=None", "Ends one frame, such as a training step, and starts the next.",         \
      (0, 0, TAKES_NOTHING_ELSE, {"name"}), "t", rankweave_frame(TEXT(0)))                         \
    X(flow_begin, "name, id", "Starts an arrow here.",                                             \
      (2, 0, TAKES_NOTHING_ELSE, {"name", "id"}), "tk",                                            \
      rankweave_flow_begin(TEXT(0), given[1].id))                                                  \
    X(flow_step, "name, id", "Leads the arrow with this name and id through here.",                \
      (2, 0, TAKES_NOTHING_ELSE, {"name", "id"}), "tk", rankweave_flow_step(TEXT(0), given[1].id)) \
    X(flow_end, "name, id", "Ends the arrow with this name and id here.",                          \
      (2, 0, TAKES_NOTHING_ELSE, {"name", "id"}), "tk", rankweave_flow_end(TEXT(0), given[1].id))  \
    X(allocated, "address, size, pool=None", "Records an allocation at an address, or an object.", \
      (2, 0, TAKES_NOTHING_ELSE, {"address", "size", "pool"}), "ait",                              \
      rankweave_allocated(TEXT(2), given[0].address, (size_t)MAX(given[1].integer, 0)))            \
    X(freed, "address, pool=None", "Records the end of an allocation.",                            \
      (1, 0, TAKES_NOTHING_ELSE, {"address", "pool"}), "at",                                       \
      rankweave_freed(TEXT(1), given[0].address))                                                  \
    X(lock_wait, "name, lock, shared=False", "This thread starts to wait for a lock.",             \
      (2, 0, TAKES_NOTHING_ELSE, {"name", "lock", "shared"}), "tam",                               \
      rankweave_lock_wait(TEXT(0), given[1].address, given[2].mode))                               \
    X(lock_obtained, "name, lock, shared=False", "This thread now holds a lock.",                  \
      (2, 0, TAKES_NOTHING_ELSE, {"name", "lock", "shared"}), "tam",                               \
      rankweave_lock_obtained(TEXT(0), given[1].address, given[2].mode))                           \
    X(lock_gave_up, "name, lock", "This thread no longer waits for a lock.",                       \
      (2, 0, TAKES_NOTHING_ELSE, {"name", "lock"}), "ta",                                          \
      rankweave_lock_gave_up(TEXT(0), given[1].address))                                           \
    X(lock_released, "name, lock", "This thread no longer holds a lock.",                          \
      (2, 0, TAKES_NOTHING_ELSE, {"name", "lock"}), "ta",                                          \
      rankweave_lock_released(TEXT(0), given[1].address))                                          \
    X(clock_sync, "sync_id", "Marks the moment at which another process asked for a clock sync.",  \
      (1, 0, TAKES_NOTHING_ELSE, {"sync_id"}), "t", rankweave_clock_sync(TEXT(0)))                 \
    X(clock_sync_issued, "sync_id, issued_ns", "The clock sync asked for at `issued_ns` is done.", \
      (2, 0, TAKES_NOTHING_ELSE, {"sync_id", "issued_ns"}), "ti",                                  \
      rankweave_clock_sync_issued(TEXT(0), given[1].integer))                                      \
    X(clock_snapshot, "clock, time_ns", "A clock that processes share reads `time_ns` now.",       \
      (2, 0, TAKES_NOTHING_ELSE, {"clock", "time_ns"}), "ti",                                      \
      rankweave_clock_snapshot(TEXT(0), given[1].integer))                                         \
    X(set_process_name, "name", "Names this process.",                                             \
      (1, 0, TAKES_NOTHING_ELSE, {"name"}), "t!", rankweave_set_process_name(TEXT(0)))             \
    X(set_thread_name, "name", "Names this thread.",                                               \
      (1, 0, TAKES_NOTHING_ELSE, {"name"}), "t!", thread_set_name(TEXT(0)))                        \
    X(set_metadata, "*, " MORE, "Adds to the run's metadata.",                                     \
      (0, 0, TAKES_ARGS, {NULL}), "!", rankweave_set_metadata(ARGUMENTS))                          \
    X(set_benchmark, "name, description, story, tags, run_index, label, /", "",                    \
      (0, 6, TAKES_NOTHING_ELSE, {"name", "description", "story", "tags", "run_index", "label"}),  \
      "ttttit!",                                                                                   \
      rankweave_set_benchmark(TEXT(0), TEXT(1), TEXT(2), TEXT(3), given[4].integer, TEXT(5)))
/* clang-format on */

#define DEFINE(name, shown, documentation, parameters, kinds, action)                         \
    static void record_##name(__attribute__((unused)) const union value *given,               \
                              __attribute__((unused)) PyObject *notes,                        \
                              __attribute__((unused)) const struct arguments *arguments)      \
    {                                                                                         \
        action;                                                                               \
    }                                                                                         \
    static PyObject *call_##name(PyObject *Py_UNUSED(module), PyObject *const *values,        \
                                 Py_ssize_t count, PyObject *keywords)                        \
    {                                                                                         \
        static const struct event event = {{#name, UNPACK parameters}, kinds, record_##name}; \
        return record_event(&event, (struct call){values, count, keywords});                  \
    }
#define LIST(name, shown, documentation, ...)                      \
    {#name, AS_METHOD(call_##name), METH_FASTCALL | METH_KEYWORDS, \
     #name "(" shown ")\n--\n\n" documentation},

EVENTS(DEFINE)

PyMethodDef event_functions[] = {EVENTS(LIST){0}};
