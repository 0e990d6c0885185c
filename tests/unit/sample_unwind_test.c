/* Walks a copy of our own stack, which needs no perf events and so also runs in an emulator. */
#include "base/compiler.h"
#include "sources/sample/frame_rules.h"
#include "sources/sample/unwind.h"
#include "support/check.h"

#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>

#define OWN_FRAME static __attribute__((noinline))
#define NOTE_CALLER() (callers[caller_count++] = (uintptr_t)__builtin_return_address(0) - 1)

static unsigned char copy[1 << 16];
static struct snapshot snapshot = {.stack = copy};
static uintptr_t callers[4], stack_end;
static size_t caller_count;
static volatile int returns;

__attribute__((no_sanitize("address"))) static void take_snapshot(int number, siginfo_t *info,
                                                                  void *context)
{
    const mcontext_t *machine = &((const ucontext_t *)context)->uc_mcontext;

    (void)number, (void)info;
#if defined(__x86_64__)
    static const int order[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        snapshot.registers[i] = (uint64_t)machine->gregs[order[i]];
#else
    memcpy(snapshot.registers, machine->regs, sizeof machine->regs);
    snapshot.registers[REGISTER_STACK] = machine->sp;
    snapshot.registers[REGISTER_PC] = machine->pc;
#endif
    const volatile unsigned char *stack = (void *)snapshot.registers[REGISTER_STACK];
    snapshot.stack_size = MIN(stack_end - (uintptr_t)stack, sizeof copy);
    for (size_t i = 0; i < snapshot.stack_size; i++)
        copy[i] = stack[i];
}

OWN_FRAME void send(int number)
{
    NOTE_CALLER();
    raise(number);
    returns++;
}

static void handle_outer(int number)
{
    send(SIGUSR2);
    returns += number;
}

OWN_FRAME int compare(const void *left, const void *right)
{
    /* A sanitizer's qsort compares more than once. */
    if (caller_count)
        return 0;
    NOTE_CALLER();
    send(SIGUSR1);
    return left != right;
}

int main(int argc, char **argv)
{
    uint64_t addresses[64];
    struct trail trail = {0};
    bool is_whole;

    (void)argc;
    if (frame_rules_prepare())
        return 77;
    stack_end = (uintptr_t)argv;
    signal(SIGUSR1, handle_outer);
    sigaction(SIGUSR2, &(struct sigaction){.sa_sigaction = take_snapshot, .sa_flags = SA_SIGINFO},
              NULL);
    qsort((int[]){1, 2}, 2, sizeof(int), compare);
    frame_rules_refresh();

    size_t count = unwind(&snapshot, &trail, addresses, COUNT_OF(addresses), &is_whole);
    CHECK_EQ(caller_count, 3);
    for (size_t i = 0; caller_count && i < count; i++)
        caller_count -= addresses[i] == callers[caller_count - 1];
    CHECK(is_whole && !caller_count);

    snapshot.stack_size = 512;
    CHECK(unwind(&snapshot, &trail, addresses, COUNT_OF(addresses), &is_whole) < count &&
          !is_whole);
    frame_rules_free(false);
    return check_result();
}
