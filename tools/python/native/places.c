#include "places.h"

#include "values.h"

enum {
    SET_BITS = 11,
    WAYS = 4
};

/* It holds its objects, so that their addresses cannot come to mean others. */
struct entry {
    PyCodeObject *code;
    PyObject *name, *category;
    rankweave_site *site;
    int offset;
    bool may_suspend;
};

static struct entry sets[1 << SET_BITS][WAYS];

rankweave_site *site_in(PyCodeObject *code, int line, PyObject *name, PyObject *category)
{
#if PY_MINOR_VERSION >= 11
    PyObject *function = code ? code->co_qualname : NULL;
#else
    PyObject *function = code ? code->co_name : NULL;
#endif
    PyObject *texts[] = {name ? name : function, category, function,
                         code ? code->co_filename : NULL};
    const char *bytes[] = {NULL, DEFAULT_CATEGORY, NULL, NULL};

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i]) {
            texts[i] = text_of(texts[i]);
            bytes[i] = utf8_of(texts[i]);
        }
    rankweave_site *site =
        rankweave_site_for(bytes[0], bytes[1], bytes[2], bytes[3], (uint32_t)MAX(line, 0));
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        Py_XDECREF(texts[i]);
    return site;
}

static bool block_may_suspend(struct caller caller)
{
    if (!caller.code ||
        !(caller.code->co_flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR)))
        return false;
    PyObject *answer = CALL_BACK("block_may_suspend", "(Oi)", caller.code, caller.offset);
    if (!answer)
        forgive();
    Py_XDECREF(answer);
    return answer != Py_False;
}

/* The name is NULL or a str whose hash is known. */
ALWAYS_INLINE struct entry *set_of(struct caller caller, PyObject *name)
{
    uint64_t hash = name ? (uint64_t)((PyASCIIObject *)name)->hash : 0;

    hash += (uintptr_t)caller.code + (uint64_t)caller.offset;
    return sets[hash * 0x9e3779b97f4a7c15 >> (64 - SET_BITS)];
}

static bool is_same_text(PyObject *one, PyObject *other)
{
    return one == other || (one && other && PyUnicode_Compare(one, other) == 0);
}

static struct place place_of_texts(struct caller caller, PyObject *name, PyObject *category)
{
    if (name)
        PyObject_Hash(name);
    struct entry *set = set_of(caller, name);
    for (struct entry *entry = set; entry < set + WAYS; entry++)
        if (entry->site && entry->code == caller.code && entry->offset == caller.offset &&
            is_same_text(entry->name, name) && is_same_text(entry->category, category))
            return (struct place){entry->site, entry->may_suspend};

    int line = caller.code ? PyCode_Addr2Line(caller.code, caller.offset) : 0;
    struct place place = {site_in(caller.code, line, name, category), block_may_suspend(caller)};
    struct entry oldest = set[WAYS - 1];
    memmove(set + 1, set, (WAYS - 1) * sizeof *set);
    Py_XINCREF(caller.code);
    *set = (struct entry){caller.code, held(name),    held(category),
                          place.site,  caller.offset, place.may_suspend};
    Py_XDECREF(oldest.code);
    Py_XDECREF(oldest.name);
    Py_XDECREF(oldest.category);
    return place;
}

static __attribute__((noinline)) struct place place_of_objects(struct caller caller, PyObject *name,
                                                               PyObject *category)
{
    name = name ? text_of(name) : NULL;
    category = category ? text_of(category) : NULL;
    struct place place = place_of_texts(caller, name, category);
    Py_XDECREF(name);
    Py_XDECREF(category);
    return place;
}

struct place place_of(struct caller caller, PyObject *name, PyObject *category)
{
    if (LIKELY(!name || PyUnicode_CheckExact(name))) {
        const struct entry *set = set_of(caller, name);
        for (const struct entry *entry = set; entry < set + WAYS; entry++)
            if (LIKELY(entry->name == name && entry->code == caller.code &&
                       entry->offset == caller.offset && entry->category == category &&
                       entry->site))
                return (struct place){entry->site, entry->may_suspend};
    }
    return place_of_objects(caller, name, category);
}
