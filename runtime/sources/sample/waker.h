/* Lets the sampler's thread sleep until a buffer fills, a thread starts, or someone calls. */
#ifndef RANKWEAVE_SOURCES_SAMPLE_WAKER_H
#define RANKWEAVE_SOURCES_SAMPLE_WAKER_H

#include <stdbool.h>

/* If it fails, waiting goes by the time alone. */
void waker_open(void);
void waker_close(void);
/* Whether the program has closed its descriptors, and so all that was watched is forgotten. */
bool waker_is_lost(void);

/* This lasts as long as the event does, even without its descriptor. */
void waker_watch(int event_fd);
/* True if it was woken by an event. */
bool waker_wait(int limit_ms);
/* Any thread may call this. */
void waker_call(void);

#endif
