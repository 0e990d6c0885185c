/* A simulated CUDA driver with two devices. These functions stand for what the program would do
 * through the runtime. Times are CLOCK_MONOTONIC_RAW, and true. A call that would crash a real
 * program or invalidate its capture ends the process with a message. */
#ifndef RANKWEAVE_TESTS_SIMULATED_CUDA_H
#define RANKWEAVE_TESTS_SIMULATED_CUDA_H

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

/* Starts CUDA and the device's primary context, if need be, and makes that current. */
void simulated_set_device(int device);
/* -1 if the thread has none. */
int simulated_current_device(void);
void simulated_reset_device(void);
/* Makes a context of the program's own current, on device 0. A reset then destroys that one. */
void simulated_own_context(void);
/* The same for a green context, which takes a driver for CUDA 13. */
void simulated_green_context(void);
CUstream simulated_stream(bool is_blocking);

void simulated_launch(CUstream stream, int64_t length_ns);
void simulated_synchronize(void);
/* In the global mode. At the end, the thread must be back in it. */
void simulated_begin_capture(CUstream stream);
void simulated_end_capture(CUstream stream);

/* From now on, all streams of the current device wait for each other. */
void simulated_share_queue(void);
/* From now on, a query sees a complete event up to this much later. */
void simulated_slow_queries(int64_t most_ns);
/* A kernel has faulted, which spoils the current context. */
void simulated_fault(void);

int64_t simulated_now_ns(void);
/* When the GPU reaches the event that was last put on the stream. */
int64_t simulated_event_ns(CUstream stream);
int64_t simulated_event_count(void);

/* Only where virtual_clock.c is loaded. */
__attribute__((weak)) void virtual_clock_advance(int64_t ns);

#endif
