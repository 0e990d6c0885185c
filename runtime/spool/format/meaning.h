/* What the events of a site stand for. Files store these numbers, so a new one goes at the end of
 * its list. A reader takes a kind that it does not know for a span, or for KIND_OTHER_CALL. */
#ifndef RANKWEAVE_SPOOL_FORMAT_MEANING_H
#define RANKWEAVE_SPOOL_FORMAT_MEANING_H

#include <stdint.h>

/* Whose function a call is. A site is a call if, and only if, it has a library. */
enum library {
    NO_LIBRARY,
    LIBRARY_MPI,
    LIBRARY_NCCL, /* an operation at its times on the GPU, on a track of the role TRACK_ROLE_NCCL */
    LIBRARY_TORCH,
    LIBRARY_POSIX,
    LIBRARY_OPENMP,
    LIBRARY_COUNT
};

enum site_kind {
    KIND_SPAN,     /* whatever the program marked, be it a slice, an instant or a counter */
    KIND_OWN_WORK, /* time that we spent on clock sync */
    KIND_FLOW,     /* the short slice that an arrow of the program's binds to */
    KIND_FRAME,
    KIND_STEP,          /* a span named "step" */
    KIND_PROFILER_STEP, /* PyTorch's "ProfilerStep#N" on the host */
    KIND_LOG,
    KIND_MEMORY,
    KIND_LOCK_HOLD,
    KIND_LOCK_WAIT,
    KIND_CLOCK_SYNC,
    KIND_NCCL_INIT, /* the instant at which NCCL made a communicator */
    KIND_SAMPLE,
    KIND_STACK_FRAME, /* of a flame chart */
    KIND_SCHEDULING,  /* a thread's state, or a counter of the process's use of CPU and memory */

    /* Work on a GPU. */
    KIND_KERNEL, /* also a CUDA span */
    KIND_COMMUNICATION_KERNEL,
    KIND_GPU_COPY, /* or a memset */
    /* What else a GPU profiler records. */
    KIND_GPU_ANNOTATION, /* a span of the host, repeated around the kernels that it launched */
    KIND_GPU_SYNC,
    KIND_OPERATOR, /* of a framework, on the host */
    KIND_LAUNCH,   /* a call of the GPU's runtime or driver */
    KIND_PYTHON_FUNCTION,
    KIND_PROFILER, /* the profiler's extent, or its overhead */

    /* Calls. A nonblocking or persistent form has the kind of the blocking one. */
    KIND_OTHER_CALL,
    KIND_INIT,
    KIND_FINALIZE,
    KIND_ABORT,
    KIND_SEND,
    KIND_RECEIVE,
    KIND_EXCHANGE, /* sends and receives */
    KIND_PROBE,
    KIND_START, /* of persistent requests */
    KIND_WAIT,
    KIND_POLL, /* a test of requests, or a probe that does not block */
    KIND_BARRIER,
    KIND_CONSTRUCTOR, /* makes a communicator of another, whose members meet as in a barrier */
    KIND_ALL_TO_ALL,  /* every member needs the data of all: an allreduce or an allgather too */
    KIND_ONE_TO_ALL,
    KIND_ALL_TO_ONE,
    KIND_SCAN,
    KIND_NEIGHBOUR_COLLECTIVE,
    KIND_OTHER_COLLECTIVE,
    KIND_WINDOW_CREATE,
    KIND_WINDOW_FREE,
    KIND_WINDOW_FENCE,
    KIND_WINDOW_POST,
    KIND_WINDOW_START,
    KIND_WINDOW_COMPLETE,
    KIND_WINDOW_WAIT,
    KIND_WINDOW_LOCK,
    KIND_WINDOW_UNLOCK,
    KIND_WINDOW_FLUSH,
    KIND_WINDOW_PUT,
    KIND_WINDOW_GET,
    KIND_WINDOW_ACCUMULATE, /* or another atomic operation */
    KIND_FILE_OPEN,
    KIND_FILE_CLOSE,
    KIND_FILE_READ,
    KIND_FILE_WRITE,
    KIND_FILE_OTHER,
    KIND_PARALLEL_REGION,
    KIND_WINDOW_SYNC, /* a memory barrier, which a rank that watches its own window calls in a loop
                       */
    KIND_CONTROL,     /* MPI_Pcontrol, which pauses recording or resumes it */
    KIND_COUNT,

    /* Only in a file, or on the way out of one: the name and the category have to tell. */
    KIND_UNSTATED = 255
};

enum call_traits {
    CALL_IS_NONBLOCKING = 1 << 0, /* it starts a request */
    CALL_IS_PERSISTENT = 1 << 1,  /* it makes a request that a KIND_START starts */
    CALL_SIZES_DIFFER = 1 << 2,   /* a collective whose member may send nothing, and yet receive */
    CALL_TAKES_ANY = 1 << 3,      /* a wait or a poll that is content with some of its requests */
    CALL_IS_COLLECTIVE_IO = 1 << 4,
    CALL_MAY_WAIT = 1 << 5,      /* a KIND_OTHER_CALL that can block on another process */
    CALL_ONLY_ENQUEUES = 1 << 6, /* for a GPU, so its length says nothing about the operation's */
    CALL_TRAIT_COUNT = 7
};

/* The end of a KIND_WINDOW_LOCK has this or 0 in its tag, and that of a KIND_CONTROL its level. */
enum {
    LOCK_IS_EXCLUSIVE = 1
};

/* Integer facts of a rank. The first is 1 if it notes when its threads lose their CPU. The others
 * are there if a filter hid calls that can wait: their time outside pauses, and the polls. */
#define TIMES_OFF_CPU_FACT "times_off_cpu"
#define HIDDEN_CALL_NS_FACT "hidden_call_ns"
#define HIDDEN_POLLS_FACT "hidden_polls"

/* A zeroed one is a span. */
struct meaning {
    uint8_t kind;
    uint8_t library;
    uint16_t traits;
} __attribute__((aligned(4)));

/* What a track holds. It is independent of its name, which a program may choose freely. */
enum track_role {
    TRACK_ROLE_PROGRAM, /* a thread, or a track of the program's own */
    TRACK_ROLE_SAMPLES,
    TRACK_ROLE_SCHEDULING,
    TRACK_ROLE_USAGE, /* the counters of the process's use of CPU and memory */
    TRACK_ROLE_GPU_STREAM,
    TRACK_ROLE_NCCL,
    TRACK_ROLE_COUNT
};

/* Windows and files are communicators of their own in the model: each has an id that its members
 * agree on, a group, a name, and a count of its collectives. */
enum comm_kind {
    COMM_OF_MPI,
    COMM_OF_NCCL,
    COMM_OF_TORCH, /* a process group */
    COMM_OF_WINDOW,
    COMM_OF_FILE,
    COMM_KIND_COUNT
};

#endif
