#include "record/unwinder.h"

#include "base/notice.h"
#include "base/own_stack.h"
#include "record/loader.h"
#include "record/state.h"

#include <dlfcn.h>
#include <errno.h>
#include <unwind.h>

enum {
    AARCH64_FRAME_REGISTER = 29
};

/* Linking it would load it ahead of the program's own, which may be newer. */
static struct {
    __typeof__(_Unwind_Backtrace) *backtrace;
    __typeof__(_Unwind_GetIPInfo) *get_address;
    __typeof__(_Unwind_GetCFA) *get_stack_pointer;
    __typeof__(_Unwind_GetGR) *get_register;
} libgcc;
static bool is_missing;

/* Loading allocates, and the program's malloc may ask for a stack. */
static FAST_THREAD_LOCAL bool is_walking;

#define FIND(field, name) \
    __atomic_store_n(&libgcc.field, (__typeof__(name) *)dlsym(library, #name), __ATOMIC_RELEASE)

static void load_libgcc(void *unused)
{
    void *library = dlopen("libgcc_s.so.1", RTLD_NOW | RTLD_LOCAL);

    (void)unused;
    if (!library) {
        const char *problem = dlerror();

        if (!__atomic_exchange_n(&is_missing, true, __ATOMIC_RELAXED) &&
            session_identity()->launcher.rank <= 0)
            notice("cannot follow call stacks: %s", problem);
        return;
    }
    FIND(get_address, _Unwind_GetIPInfo);
    FIND(get_stack_pointer, _Unwind_GetCFA);
    FIND(get_register, _Unwind_GetGR);
    FIND(backtrace, _Unwind_Backtrace);
}

static bool load(void)
{
    if (!__atomic_load_n(&libgcc.backtrace, __ATOMIC_ACQUIRE) &&
        !__atomic_load_n(&is_missing, __ATOMIC_RELAXED))
        call_on_own_stack(load_libgcc, NULL);
    return __atomic_load_n(&libgcc.backtrace, __ATOMIC_ACQUIRE);
}

struct walk {
    frame_visitor *visit;
    void *context;
    const uint64_t *frame_record; /* of the frame before, if it has one */
};

static const uint64_t *slot_of(struct walk *walk, struct _Unwind_Context *frame)
{
    uintptr_t stack_pointer = libgcc.get_stack_pointer(frame);
#ifdef __aarch64__
    const uint64_t *record = walk->frame_record;

    walk->frame_record = (const uint64_t *)libgcc.get_register(frame, AARCH64_FRAME_REGISTER);
    return (uintptr_t)record > (uintptr_t)__builtin_frame_address(0) &&
                   (uintptr_t)(record + 1) < stack_pointer
               ? record + 1
               : NULL;
#else
    (void)walk;
    return (const uint64_t *)stack_pointer - 1;
#endif
}

static _Unwind_Reason_Code step(struct _Unwind_Context *frame, void *context)
{
    struct walk *walk = context;
    int was_interrupted = 0;
    uint64_t address = libgcc.get_address(frame, &was_interrupted);
    const uint64_t *slot = slot_of(walk, frame);

    return address && walk->visit(walk->context, address - !was_interrupted,
                                  was_interrupted ? NULL : slot)
               ? _URC_NO_REASON
               : _URC_END_OF_STACK;
}

void unwinder_walk(frame_visitor *visit, void *context)
{
    int saved_errno = errno;

    /* Before GCC 12 and glibc 2.35, each step takes the loader's lock. */
    if (is_walking || session_is_locked_here || !loader_enter())
        return;
    is_walking = true;
    if (load())
        libgcc.backtrace(step, &(struct walk){visit, context, NULL});
    is_walking = false;
    loader_leave();
    errno = saved_errno;
}
