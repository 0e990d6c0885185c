#include "base/own_stack.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>
#include <ucontext.h>

enum {
    OWN_SIZE = 4 << 20,
    GUARD_SIZE = 64 << 10
};

struct own_stack {
    char guard[GUARD_SIZE];
    char frames[OWN_SIZE];
    ucontext_t caller, callee;
    volatile bool has_run;
};

/* Kept for the next call, which then cannot fail. Pages that were never touched cost nothing. */
static struct own_stack *spare;

static struct own_stack *take_stack(void)
{
    struct own_stack *stack = __atomic_exchange_n(&spare, NULL, __ATOMIC_ACQUIRE);
    int saved_errno = errno;

    if (stack)
        return stack;
    stack = mmap(NULL, sizeof *stack, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (stack != MAP_FAILED) {
        mprotect(stack->guard, sizeof stack->guard, PROT_NONE);
        madvise(stack, sizeof *stack, MADV_NOHUGEPAGE);
    }
    errno = saved_errno;
    return stack == MAP_FAILED ? NULL : stack;
}

/* The first frame on our stack. It tells unwinders so, or they would take the stack for cut off. */
static void rankweave_own_work(stack_work *work, void *context)
{
#if defined(__GCC_HAVE_DWARF2_CFI_ASM) && defined(__x86_64__)
    __asm__ volatile(".cfi_undefined rip" ::: "memory");
#elif defined(__GCC_HAVE_DWARF2_CFI_ASM) && defined(__aarch64__)
    __asm__ volatile(".cfi_undefined x30" ::: "memory");
#endif
    work(context);
    __asm__ volatile("" ::: "memory"); /* keeps the call from becoming a jump */
}

/* Not by swapcontext(), at which AddressSanitizer prints a warning in the program's name. */
static void switch_to(struct own_stack *stack, stack_work *work, void *context)
{
    getcontext(&stack->callee);
    stack->callee.uc_stack = (stack_t){.ss_sp = stack->frames, .ss_size = sizeof stack->frames};
    stack->callee.uc_link = &stack->caller;
    makecontext(&stack->callee, (void (*)(void))rankweave_own_work, 2, work, context);
    stack->has_run = false;
    getcontext(&stack->caller);
    if (!stack->has_run) {
        stack->has_run = true;
        setcontext(&stack->callee);
    }
}

/* Inlined, the work would enlarge its caller's frame even when it runs elsewhere. */
static void call_here(stack_work *volatile work, void *context)
{
    work(context);
}

/* Garbage collectors, such as Boehm's and D's, stop a thread with one of these signals and then
 * scan from its stack pointer to the base of its usual stack. They have to wait until we are back.
 */
static void hold_signals_of_collectors(sigset_t *before)
{
    sigset_t held;

    sigemptyset(&held);
    sigaddset(&held, SIGPWR);
    sigaddset(&held, SIGUSR1);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(&held, number);
    pthread_sigmask(SIG_BLOCK, &held, before);
}

void call_on_own_stack(stack_work *work, void *context)
{
    struct own_stack *stack = take_stack();
    sigset_t signal_mask;

    /* The work cannot be left out, since other ranks may wait for it. */
    if (!stack) {
        call_here(work, context);
        return;
    }
    hold_signals_of_collectors(&signal_mask);
    switch_to(stack, work, context);
    pthread_sigmask(SIG_SETMASK, &signal_mask, NULL);
    if ((stack = __atomic_exchange_n(&spare, stack, __ATOMIC_ACQ_REL)))
        munmap(stack, sizeof *stack);
}
