#include "record/python.h"

#include "base/hash.h"
#include "clock/clock.h"
#include "cpython/code.h"
#include "record/python_places.h"
#include "record/spool.h"

#include <unistd.h>

enum {
    WRAPPER_DEPTH_LIMIT = 16
};

/* Weak, so that the loader finds them as it loads us, and we need never ask it. */
#define OF_PYTHON(name) __asm__(#name) __attribute__((weak, visibility("default")))
extern const unsigned long interpreter_version OF_PYTHON(Py_Version);
extern const char interpreter_runtime[] OF_PYTHON(_PyRuntime);
extern const char interpreter_code_type[] OF_PYTHON(PyCode_Type);
void interpreter_evaluate(void) OF_PYTHON(_PyEval_EvalFrameDefault);
int interpreter_is_initialized(void) OF_PYTHON(Py_IsInitialized);
void *interpreter_own_thread(void) OF_PYTHON(PyGILState_GetThisThreadState);

uint64_t python_evaluator(void)
{
    return (uintptr_t)interpreter_evaluate;
}

bool python_open(struct cpython *python)
{
    *python = (struct cpython){.runtime = (uintptr_t)interpreter_runtime,
                               .code_type = (uintptr_t)interpreter_code_type};
    return &interpreter_version && python->runtime && python->code_type && interpreter_evaluate &&
           cpython_recognise(python, interpreter_version);
}

/* An interpreter that shuts down frees the frames of threads that are still running. */
uint64_t python_own_thread(void)
{
    return interpreter_is_initialized && interpreter_own_thread && interpreter_is_initialized()
               ? (uintptr_t)interpreter_own_thread()
               : 0;
}

uint64_t python_locate_own_frame(const struct cpython *python, const struct cpython_frame *frame)
{
    struct cpython_place place;

    return cpython_read_place(python, frame, &place) == CPYTHON_FOUND
               ? python_places_locate(place.names.function, place.names.file, place.first_line,
                                      place.line)
               : LOCATION_UNKNOWN;
}

uint64_t python_own_location(void)
{
    struct cpython_frame frames[WRAPPER_DEPTH_LIMIT];
    struct cpython python;
    uint64_t thread = python_open(&python) ? python_own_thread() : 0, location = LOCATION_UNKNOWN;

    /* The first frame nearly always does. */
    for (size_t depth = 1; thread && !location && depth <= COUNT_OF(frames) &&
                           cpython_walk(&python, thread, frames, depth) == depth;
         depth++)
        location = python_locate_own_frame(&python, &frames[depth - 1]);
    return location;
}

void python_define_all(void)
{
    static uint64_t token;
    struct cpython python;

    if (!python_open(&python))
        return;
    token = hash_add(hash_add((uintptr_t)&token, (uint64_t)getpid()), clock_ticks()) | 1;
    spool_define(BLOCK_PYTHON,
                 &(struct python_block){interpreter_version, python.runtime, python.code_type,
                                        (uintptr_t)&token, token},
                 NULL, 0);
    python_places_define_all();
}
