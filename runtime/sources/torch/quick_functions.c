/* The functions that each step calls, as builtins of Python's. Through ctypes they would cost
 * several times as much. This uses only Python's stable interface, and so needs none of its
 * headers. */
#include "sources/torch/calls.h"
#include "sources/torch/operation_ends.h"
#include "sources/torch/spans.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/types.h>

enum {
    METH_FASTCALL = 0x80
};

struct python_method {
    const char *name;
    void *(*function)(void *self, void *const *arguments, ssize_t count);
    int flags;
    const char *documentation;
};

static unsigned long long (*to_bits)(void *number);
static char *(*to_text)(void *bytes);
static void *(*to_number)(unsigned long long value);

/* Only our own Python code calls them, so arguments are not counted. */
#define BITS(index) ((uint64_t)to_bits(arguments[index]))
#define WORD(index) ((uint32_t)BITS(index))
#define INT(index) ((int32_t)BITS(index))
#define SIZE(index) ((int64_t)BITS(index))
#define TEXT(index) to_text(arguments[index])

/* pybind11 keeps the address of the C++ object right after Python's head, of `head_size` bytes. */
static uint64_t address_in(const char *instance, uint64_t head_size)
{
    uintptr_t address;

    memcpy(&address, instance + head_size, sizeof address);
    return address;
}

#define QUICK_FUNCTIONS(X)                                                               \
    X(begin_span, begin_span((rankweave_site *)(uintptr_t)BITS(0), WORD(1)))             \
    X(end_span, (end_span(BITS(0)), 0))                                                  \
    X(enter, enter(WORD(0), WORD(1), INT(2), INT(3)))                                    \
    X(leave, (leave(SIZE(0), WORD(1)), 0))                                               \
    X(wait_on, (wait_on(WORD(0)), 0))                                                    \
    X(complete, (complete(WORD(0), INT(1), INT(2), SIZE(3)), 0))                         \
    X(note_failed_poll, (note_failed_poll(WORD(0), WORD(1)), 0))                         \
    X(end_ticks, operation_end_ticks(BITS(0), BITS(1)))                                  \
    X(add_operation,                                                                     \
      (add_operation(TEXT(0), TEXT(1), BITS(2), BITS(3), BITS(4), SIZE(5), SIZE(6)), 0)) \
    X(address_in, address_in(arguments[0], BITS(1)))

#define DEFINE(name, value)                                                      \
    static void *quick_##name(void *self, void *const *arguments, ssize_t count) \
    {                                                                            \
        (void)self, (void)count;                                                 \
        return to_number(value);                                                 \
    }
#define LIST(name, value) {#name, quick_##name, METH_FASTCALL, NULL},

QUICK_FUNCTIONS(DEFINE)

void *quick_function(const char *name) FOR_PYTHON(quick_function);

void *quick_function(const char *name)
{
    static struct python_method methods[] = {QUICK_FUNCTIONS(LIST)};
    void *(*make)(struct python_method *, void *, void *);

    *(void **)&make = dlsym(RTLD_DEFAULT, "PyCFunction_NewEx");
    *(void **)&to_bits = dlsym(RTLD_DEFAULT, "PyLong_AsUnsignedLongLongMask");
    *(void **)&to_text = dlsym(RTLD_DEFAULT, "PyBytes_AsString");
    *(void **)&to_number = dlsym(RTLD_DEFAULT, "PyLong_FromUnsignedLongLong");
    for (size_t i = 0; make && to_bits && to_text && to_number && i < COUNT_OF(methods); i++)
        if (strcmp(methods[i].name, name) == 0)
            return make(&methods[i], NULL, NULL);
    return NULL;
}
