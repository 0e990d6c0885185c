/* The program may call us on a thread or coroutine with a few kB of stack, while libdw alone takes
 * hundreds. This runs our work on a stack of ours, on the same thread, as MPI requires. The work
 * starts with the caller's errno, and the caller gets the work's. */
#ifndef RANKWEAVE_BASE_OWN_STACK_H
#define RANKWEAVE_BASE_OWN_STACK_H

typedef void stack_work(void *context);

/* It neither allocates nor locks, so the program's malloc may lead here. */
void call_on_own_stack(stack_work *work, void *context);

#endif
