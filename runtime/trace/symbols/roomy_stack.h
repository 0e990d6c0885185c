/* libdw takes hundreds of kB of stack, which a thread of the program may not have. */
#ifndef RANKWEAVE_TRACE_SYMBOLS_ROOMY_STACK_H
#define RANKWEAVE_TRACE_SYMBOLS_ROOMY_STACK_H

/* Calls `work` and waits for it: on this thread if it has room, or else on a new one. If none can
 * be started, the work is not done. */
void call_on_roomy_stack(void *(*work)(void *context), void *context);

#endif
