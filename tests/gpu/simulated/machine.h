/* The state of the simulated driver. */
#ifndef RANKWEAVE_TESTS_SIMULATED_MACHINE_H
#define RANKWEAVE_TESTS_SIMULATED_MACHINE_H

#include "simulated_cuda.h"

enum {
    DEVICE_COUNT = 2,
    /* From the start of a call to the GPU, and from the GPU back to a query. */
    SUBMISSION_NS = 3500,
    COMPLETION_NS = 1500
};

struct CUstream_st {
    CUcontext context;
    unsigned long long context_id, id;
    int64_t free_at_ns, event_ns;
    bool is_blocking;
};

struct CUctx_st {
    int device;
    unsigned long long id; /* 0 while it is not running */
    struct CUstream_st legacy;
    int64_t free_at_ns;
    bool shares_queue, is_green;
    CUresult fault;
};

struct CUevent_st {
    CUcontext context;
    unsigned long long context_id;
    int64_t reached_ns; /* 0 until it is recorded */
    struct CUevent_st *older;
};

extern struct machine {
    struct CUctx_st contexts[DEVICE_COUNT + 1]; /* the primary ones, and the program's own */
    CUresult state;
    CUstream capturing;
    CUevent newest_event;
    int64_t event_count, query_ns;
    int pid;
} machine;

extern __thread struct machine_thread {
    CUcontext contexts[4];
    int depth;
    CUstreamCaptureMode capture_mode;
    struct CUstream_st streams[DEVICE_COUNT];
} machine_thread;

/* Locks the machine for the rest of the scope, and lets this much time pass, with some jitter. */
#define MACHINE_CALL(ns) \
    __attribute__((cleanup(machine_leave), unused)) int call = machine_enter(ns)
int machine_enter(int64_t ns);
void machine_leave(const int *call);

void machine_insist(bool holds, const char *complaint);
/* NULL for a default stream without a running context. */
CUstream machine_stream(CUstream handle);
CUstream machine_new_stream(bool is_blocking);
/* Puts work on the stream, and returns when it will be done. */
int64_t machine_submit(CUstream stream, int64_t length_ns);
/* What the device's clock reads at a true time. */
int64_t machine_gpu_ns(int device, int64_t true_ns);

#endif
