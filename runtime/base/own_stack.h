/* The program may call us on a thread or coroutine with a few kB of stack, while libdw alone takes
 * hundreds. These run our work on a stack of ours, on the same thread, as MPI requires. The work
 * starts with the caller's errno, and the caller gets the work's. */
#ifndef RANKWEAVE_BASE_OWN_STACK_H
#define RANKWEAVE_BASE_OWN_STACK_H

typedef void stack_work(void *context);

/* For brief work. It neither allocates nor locks, so the program's malloc may lead here. */
void call_on_own_stack(stack_work *work, void *context);

/* For long work. It stays on the program's stack if that has room, because a garbage collector that
 * stops the thread by a signal expects to find it there. Finding out allocates. */
void call_on_roomy_stack(stack_work *work, void *context);

#endif
