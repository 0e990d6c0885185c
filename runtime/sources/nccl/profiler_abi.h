/* NCCL's profiler plugin interface, versions 4 and 5, as far as we use it. NCCL installs no header
 * for it. */
#ifndef RANKWEAVE_SOURCES_NCCL_PROFILER_ABI_H
#define RANKWEAVE_SOURCES_NCCL_PROFILER_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* These are also the bits of the mask. */
enum profiled_type {
    PROFILED_GROUP = 1,
    PROFILED_COLLECTIVE = 2,
    PROFILED_TRANSFER = 4,
    PROFILED_CHANNEL = 64,
    PROFILED_COLLECTIVE_CALL = 512,
    PROFILED_TRANSFER_CALL = 1024
};

enum {
    PROFILER_SUCCESS = 0,
    STATE_CHANNEL_ENDED = 22 /* its argument is the time on the GPU */
};

/* The program's calls, which version 4 lacks. Each is the parent of its operation. */
struct profiled_collective_call {
    const char *function;
    size_t count;
    const char *datatype;
    int root;
    void *stream;
    bool is_captured;
};

struct profiled_transfer_call {
    const char *function;
    size_t count;
    const char *datatype;
    void *stream;
    bool is_captured;
};

struct profiled_collective {
    uint64_t sequence;
    const char *function;
    const void *send_buffer, *receive_buffer;
    size_t count;
    int root;
    const char *datatype;
    uint8_t channels, warps;
    const char *algorithm, *protocol;
};

/* Its count of channels follows, which NCCL may leave unset or overstate. */
struct profiled_transfer {
    const char *function;
    const void *buffer;
    const char *datatype;
    size_t count;
    int peer;
};

struct profiled_channel {
    uint8_t number;
    uint64_t gpu_ns;
};

/* The two versions differ only in the width of the type, and in what follows these fields. */
struct profiled_event {
    union {
        uint8_t type_v4;
        uint64_t type_v5;
    };
    void *parent;
    int rank;
    union {
        struct profiled_collective_call collective_call;
        struct profiled_transfer_call transfer_call;
        struct profiled_collective collective;
        struct profiled_transfer transfer;
        struct profiled_channel channel;
    };
};

typedef void profiler_logger(int level, unsigned long flags, const char *file, int line,
                             const char *format, ...);

struct profiler {
    const char *name;
    union {
        int (*init_v4)(void **context, int *mask, const char *name, uint64_t hash, int nodes,
                       int size, int rank, profiler_logger *log);
        int (*init_v5)(void **context, uint64_t hash, int *mask, const char *name, int nodes,
                       int size, int rank, profiler_logger *log);
    };
    int (*start_event)(void *context, void **handle, struct profiled_event *event);
    int (*stop_event)(void *handle);
    int (*record_state)(void *handle, int state, uint64_t *argument);
    int (*finalize)(void *context);
};

#endif
