/* The CUDA driver that the program has loaded. We use it and not libcudart: a process has only one,
 * whatever runtimes it has and however they are linked, and it has no last error to disturb. */
#ifndef RANKWEAVE_SOURCES_CUDA_DRIVER_H
#define RANKWEAVE_SOURCES_CUDA_DRIVER_H

#include "base/compiler.h"

#include <cuda.h>
#include <stdbool.h>

/* The suffix picks the version that every driver since CUDA 12.0 has. */
#define DRIVER_FUNCTIONS(X)                                         \
    X(version, cuDriverGetVersion, "")                              \
    X(error_name, cuGetErrorName, "")                               \
    X(device_name, cuDeviceGetName, "")                             \
    X(device_attribute, cuDeviceGetAttribute, "")                   \
    X(device_memory, cuDeviceTotalMem, "_v2")                       \
    X(device_bus, cuDeviceGetPCIBusId, "")                          \
    X(device_uuid, cuDeviceGetUuid, "_v2")                          \
    X(primary_state, cuDevicePrimaryCtxGetState, "")                \
    X(primary_retain, cuDevicePrimaryCtxRetain, "")                 \
    X(primary_release, cuDevicePrimaryCtxRelease, "_v2")            \
    X(context_current, cuCtxGetCurrent, "")                         \
    X(context_push, cuCtxPushCurrent, "_v2")                        \
    X(context_pop, cuCtxPopCurrent, "_v2")                          \
    X(context_id, cuCtxGetId, "")                                   \
    X(context_device, cuCtxGetDevice, "")                           \
    X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, "") \
    X(stream_create, cuStreamCreate, "")                            \
    X(stream_context, cuStreamGetCtx, "")                           \
    X(stream_id, cuStreamGetId, "")                                 \
    X(stream_is_capturing, cuStreamIsCapturing, "")                 \
    X(event_create, cuEventCreate, "")                              \
    X(event_record, cuEventRecord, "")                              \
    X(event_query, cuEventQuery, "")                                \
    X(event_elapsed, cuEventElapsedTime, "")

#define DRIVER_FIELD(field, function, suffix) __typeof__(function) *(field);
extern HIDDEN struct driver {
    DRIVER_FUNCTIONS(DRIVER_FIELD)
    /* NULL before CUDA 13.0, whose cuda.h says that streams outlast their green context. */
    CUresult (*stream_green_context)(CUstream stream, void **green);
} driver;

/* Never loads or starts it. Returns CUDA_SUCCESS, CUDA_ERROR_NOT_INITIALIZED if it is not there, or
 * CUDA_ERROR_NOT_SUPPORTED if it is too old. */
CUresult driver_find(void);

/* A device's primary context, which the runtime uses, or NULL if that is not running. */
CUcontext driver_primary_context(CUdevice device);

/* 1 more than the id of that context, or 0. */
unsigned long long driver_primary_id(CUdevice device);

/* While it lasts, the context is current, and our calls cannot invalidate a graph's capture. */
struct visit {
    bool has_pushed;
    CUstreamCaptureMode capture_mode;
};

CUresult driver_enter(CUcontext context, struct visit *visit);
void driver_leave(struct visit *visit);

/* Both events must be complete. */
CUresult driver_elapsed_ns(CUevent from, CUevent to, double *ns);

#endif
