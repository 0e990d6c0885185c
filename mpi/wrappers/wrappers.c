/* The wrappers, expanded from the table. */
#include "mpi/wrappers/functions.h"
#include "mpi/wrappers/shapes.h"

typedef uintptr_t word;

#define JOIN_NOW(a, b) a##b
#define JOIN(a, b) JOIN_NOW(a, b)
#define TEXT_NOW(name) #name
#define TEXT(name) TEXT_NOW(name)

/* An error handler may throw. The clean-up costs nothing on the usual path. */
#define CALL                                                                                    \
    __extension__({                                                                             \
        __attribute__((cleanup(call_unwind))) const void *unwound = __builtin_frame_address(0); \
        int code = ((int (*)(TYPES))next_functions[function][entry])(ARGUMENTS);                \
        unwound = NULL;                                                                         \
        code;                                                                                   \
    })
#define PASS ((int (*)(WORDS))next_functions[function][entry])(WORD_ARGUMENTS)

/* Shapes serve several forms of a function, so some of their tests are constant. */
#pragma GCC diagnostic ignored "-Waddress"
#pragma GCC diagnostic ignored "-Wunused-variable"

#include "wrappers.inc"

EXPORTED const struct wrapper_module rankweave_private_wrapper_module = {
    .wrappers =
        {
#define FUNCTION(name, class) {(any_function *)wrap_##name, (any_function *)wrap_P##name},
#include "function_list.inc"
        },
    .start = library_start,
    .forget_callers = callers_forget,
    .end_sessions = sessions_job_end};
