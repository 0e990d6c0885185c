/* The simulated driver's side of cuda.h. It has no function that waits for the GPU. */
#include "machine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Newer headers rename it, but drivers keep the old name. */
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end);

#define CURRENT (machine_thread.contexts[machine_thread.depth])
#define DRIVER_CALL(ns) \
    MACHINE_CALL(ns);   \
    if (machine.state)  \
    return machine.state

static CUresult check_context(CUcontext context)
{
    return !context      ? CUDA_ERROR_INVALID_CONTEXT
           : context->id ? CUDA_SUCCESS
                         : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

static void insist_on_safety(void)
{
    machine_insist(!machine.capturing ||
                       machine_thread.capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED,
                   "an unsafe call invalidated the capture");
}

static CUresult check_event(CUevent event)
{
    machine_insist(event->context_id == event->context->id, "a destroyed event was used");
    insist_on_safety();
    return event->context->fault;
}

static bool is_complete(CUevent event)
{
    return event->reached_ns + COMPLETION_NS <= simulated_now_ns();
}

CUresult cuDriverGetVersion(int *version)
{
    *version = machine.contexts[DEVICE_COUNT].is_green ? 13000 : 12040;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name)
{
    *name = error == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : NULL;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    snprintf(name, (size_t)size, "Simulated GPU %c%s", 'A' + device,
             getenv("SIMULATED_MIG") ? " MIG 1g.10gb" : "");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9
             : attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT   ? 132 + device
                                                                       : 0;
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device)
{
    *bytes = (size_t)(80 + device) << 30;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *id, int size, CUdevice device)
{
    snprintf(id, (size_t)size, "0000:1%d:00.0", device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
    for (int i = 0; i < 16; i++)
        uuid->bytes[i] = (char)(16 * i + device);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *is_active)
{
    DRIVER_CALL(0);
    *flags = 0;
    *is_active = machine.contexts[device].id != 0;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    DRIVER_CALL(0);
    machine_insist(machine.contexts[device].id, "a context was started behind the program's back");
    *context = &machine.contexts[device];
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    DRIVER_CALL(0);
    return check_context(&machine.contexts[device]);
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    DRIVER_CALL(0);
    *context = CURRENT;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context)
{
    DRIVER_CALL(0);
    machine_insist(machine_thread.depth < 3, "contexts pile up");
    machine_thread.contexts[++machine_thread.depth] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    DRIVER_CALL(0);
    machine_insist(machine_thread.depth, "the program's context was popped");
    *context = machine_thread.contexts[machine_thread.depth--];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id)
{
    DRIVER_CALL(0);
    machine_insist(context->id || context != &machine.contexts[DEVICE_COUNT],
                   "the handle of a destroyed context was used");
    *id = context->id;
    return check_context(context);
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    DRIVER_CALL(0);
    *device = CURRENT ? CURRENT->device : -1;
    return check_context(CURRENT);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    CUstreamCaptureMode previous = machine_thread.capture_mode;

    DRIVER_CALL(0);
    machine_thread.capture_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    DRIVER_CALL(20000);
    insist_on_safety();
    machine_insist(flags == CU_STREAM_NON_BLOCKING,
                   "a blocking stream would hold up the legacy one");
    if (!check_context(CURRENT))
        *stream = machine_new_stream(false);
    return check_context(CURRENT);
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext *context)
{
    DRIVER_CALL(0);
    if ((uintptr_t)handle > (uintptr_t)CU_STREAM_PER_THREAD && handle->context->is_green &&
        handle->context_id != handle->context->id)
        return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    CUstream stream = machine_stream(handle);

    *context = stream ? stream->context : CURRENT;
    return check_context(*context);
}

#if CUDA_VERSION >= 12040
CUresult cuStreamGetGreenCtx(CUstream handle, CUgreenCtx *green)
{
    CUcontext context = NULL;
    CUresult result = cuStreamGetCtx(handle, &context);

    *green = !result && context->is_green ? (CUgreenCtx)context : NULL;
    return result;
}
#endif

CUresult cuStreamGetId(CUstream handle, unsigned long long *id)
{
    DRIVER_CALL(0);
    CUstream stream = machine_stream(handle);

    if (!stream)
        return check_context(CURRENT);
    machine_insist(stream != machine.capturing, "asking for an id invalidated the capture");
    *id = stream->id;
    return CUDA_SUCCESS;
}

static bool depends_on_capture(CUstream stream)
{
    return machine.capturing && machine.capturing->is_blocking &&
           stream == &machine.capturing->context->legacy;
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus *status)
{
    DRIVER_CALL(0);
    CUstream stream = machine_stream(handle);

    if (!stream)
        return check_context(CURRENT);
    if (depends_on_capture(stream))
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    *status = stream == machine.capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                          : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    DRIVER_CALL(800);
    insist_on_safety();
    machine_insist(!(flags & CU_EVENT_DISABLE_TIMING), "an event cannot be timed");
    if (check_context(CURRENT) || CURRENT->fault)
        return check_context(CURRENT) ?: CURRENT->fault;
    if (!(*event = malloc(sizeof **event)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    **event = (struct CUevent_st){CURRENT, CURRENT->id, 0, machine.newest_event};
    machine.newest_event = *event;
    machine.event_count++;
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream handle)
{
    DRIVER_CALL(1000);
    CUstream stream = machine_stream(handle);

    if (check_event(event) || !stream)
        return check_event(event) ?: check_context(CURRENT);
    machine_insist(stream != machine.capturing, "an event became part of the graph");
    machine_insist(!depends_on_capture(stream), "the legacy stream invalidated the capture");
    if (stream->context != event->context)
        return CUDA_ERROR_INVALID_HANDLE;
    stream->event_ns = event->reached_ns = machine_submit(stream, 0);
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event)
{
    /* It changes every few anchors, so that they disagree. */
    DRIVER_CALL(600 + machine.query_ns * (simulated_now_ns() / 300000000 % 4) / 3);
    return check_event(event) ?: is_complete(event) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end)
{
    DRIVER_CALL(400);
    if (check_event(start) || check_event(end))
        return check_event(start) ?: check_event(end);
    if (!start->reached_ns || !end->reached_ns || start->context != end->context)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!is_complete(start) || !is_complete(end))
        return CUDA_ERROR_NOT_READY;
    int device = start->context->device;
    *milliseconds = (float)((double)(machine_gpu_ns(device, end->reached_ns) -
                                     machine_gpu_ns(device, start->reached_ns)) /
                            1e6);
    return CUDA_SUCCESS;
}
