#include "machine.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    RESOLUTION_NS = 500,
    STREAM_LIMIT = 64,
    CALLS_PER_INTERRUPTION = 257,
    INTERRUPTION_NS = 80000
};

struct machine machine = {.state = CUDA_ERROR_NOT_INITIALIZED};
__thread struct machine_thread machine_thread;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static unsigned long long latest_id;

void machine_insist(bool holds, const char *complaint)
{
    if (holds)
        return;
    fprintf(stderr, "simulated CUDA: %s\n", complaint);
    _exit(70);
}

int64_t simulated_now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void wait_until(int64_t time_ns)
{
    for (int64_t left; (left = time_ns - simulated_now_ns()) > 0;)
        if (virtual_clock_advance)
            virtual_clock_advance(left);
}

int machine_enter(int64_t ns)
{
    static uint32_t calls;

    machine_insist(!machine.pid || machine.pid == getpid(), "a forked child called CUDA");
    pthread_mutex_lock(&mutex);
    calls++;
    if (ns)
        wait_until(simulated_now_ns() + ns + calls * 2654435761U / (UINT32_MAX / 700) +
                   (calls % CALLS_PER_INTERRUPTION ? 0 : INTERRUPTION_NS));
    return 0;
}

void machine_leave(const int *call)
{
    (void)call;
    pthread_mutex_unlock(&mutex);
}

/* Off by 40 or -25 parts in a million, and by 3 more or less as it warms and cools. */
int64_t machine_gpu_ns(int device, int64_t true_ns)
{
    const double period_ns = 900e9, time = (double)true_ns;
    double drift = time * (device ? -25e-6 : 40e-6) +
                   3e-6 * period_ns / (2 * M_PI) * sin(2 * M_PI * time / period_ns);

    return (true_ns + (int64_t)drift) / RESOLUTION_NS * RESOLUTION_NS;
}

static CUcontext current(void)
{
    return machine_thread.contexts[machine_thread.depth];
}

static CUstream start_stream(CUstream stream, bool is_blocking)
{
    *stream =
        (struct CUstream_st){current(), current()->id, ++latest_id, .is_blocking = is_blocking};
    return stream;
}

CUstream machine_new_stream(bool is_blocking)
{
    static struct CUstream_st streams[STREAM_LIMIT];
    static int count;

    machine_insist(count < STREAM_LIMIT, "too many streams");
    return start_stream(&streams[count++], is_blocking);
}

CUstream machine_stream(CUstream handle)
{
    if (handle && handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) {
        machine_insist(handle->context_id == handle->context->id, "a destroyed stream was used");
        return handle;
    }
    if (!current() || !current()->id)
        return NULL;
    CUstream stream = handle == CU_STREAM_PER_THREAD ? &machine_thread.streams[current()->device]
                                                     : &current()->legacy;
    return stream->context_id == current()->id ? stream : start_stream(stream, true);
}

int64_t machine_submit(CUstream stream, int64_t length_ns)
{
    CUcontext context = stream->context;
    int64_t start_ns = simulated_now_ns() + SUBMISSION_NS;
    int64_t free_at_ns = context->shares_queue ? context->free_at_ns : stream->free_at_ns;

    stream->free_at_ns = (start_ns > free_at_ns ? start_ns : free_at_ns) + length_ns;
    if (stream->free_at_ns > context->free_at_ns)
        context->free_at_ns = stream->free_at_ns;
    return stream->free_at_ns;
}

static void shut_down(void)
{
    if (machine.pid == getpid()) {
        MACHINE_CALL(0);
        machine.state = CUDA_ERROR_DEINITIALIZED;
    }
}

void simulated_set_device(int device)
{
    MACHINE_CALL(0);
    if (!machine.pid) {
        machine.pid = getpid();
        machine.state = CUDA_SUCCESS;
        atexit(shut_down);
    }
    if (!machine.contexts[device].id)
        machine.contexts[device] = (struct CUctx_st){.device = device, .id = ++latest_id};
    machine_thread.contexts[machine_thread.depth] = &machine.contexts[device];
}

void simulated_own_context(void)
{
    MACHINE_CALL(0);
    machine.contexts[DEVICE_COUNT] = (struct CUctx_st){.id = ++latest_id};
    machine_thread.contexts[machine_thread.depth] = &machine.contexts[DEVICE_COUNT];
}

void simulated_green_context(void)
{
    simulated_own_context();
    machine.contexts[DEVICE_COUNT].is_green = true;
}

int simulated_current_device(void)
{
    machine_insist(!machine_thread.depth, "a context was left on the stack");
    return current() ? current()->device : -1;
}

void simulated_reset_device(void)
{
    MACHINE_CALL(0);
    current()->id = 0;
    if (current() == &machine.contexts[DEVICE_COUNT])
        machine_thread.contexts[machine_thread.depth] = NULL;
}

CUstream simulated_stream(bool is_blocking)
{
    MACHINE_CALL(0);
    return machine_new_stream(is_blocking);
}

void simulated_launch(CUstream stream, int64_t length_ns)
{
    MACHINE_CALL(3000);
    if (machine_stream(stream) != machine.capturing)
        machine_submit(machine_stream(stream), length_ns);
}

void simulated_synchronize(void)
{
    MACHINE_CALL(0);
    wait_until(current()->free_at_ns + COMPLETION_NS);
}

void simulated_begin_capture(CUstream stream)
{
    MACHINE_CALL(0);
    machine.capturing = machine_stream(stream);
}

void simulated_end_capture(CUstream stream)
{
    MACHINE_CALL(0);
    machine_insist(machine.capturing == machine_stream(stream) &&
                       machine_thread.capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL,
                   "the thread's capture mode was left changed");
    machine.capturing = NULL;
}

void simulated_share_queue(void)
{
    MACHINE_CALL(0);
    current()->shares_queue = true;
}

void simulated_slow_queries(int64_t most_ns)
{
    MACHINE_CALL(0);
    machine.query_ns = most_ns;
}

void simulated_fault(void)
{
    MACHINE_CALL(0);
    current()->fault = CUDA_ERROR_ILLEGAL_ADDRESS;
}

int64_t simulated_event_ns(CUstream stream)
{
    MACHINE_CALL(0);
    return machine_stream(stream)->event_ns;
}

int64_t simulated_event_count(void)
{
    MACHINE_CALL(0);
    return machine.event_count;
}
