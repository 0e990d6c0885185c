#include "sources/cuda/driver.h"

#include "clock/clock.h"

#include <dlfcn.h>
#include <pthread.h>

#define DRIVER_LIBRARY "libcuda.so.1"

enum {
    /* A search reads folders, and CUDA takes much longer than this to start. */
    SEARCH_INTERVAL_NS = 10000000
};

struct driver driver;

static void *library;
static CUresult verdict = CUDA_ERROR_NOT_INITIALIZED;

static void bind_functions(void)
{
    void *found = __atomic_load_n(&library, __ATOMIC_ACQUIRE);
    bool has_all = true;
    int version = 0;

#define BIND(field, function, suffix) \
    has_all &= (driver.field = (__typeof__(driver.field))dlsym(found, #function suffix)) != NULL;
    DRIVER_FUNCTIONS(BIND)
    if (has_all && !driver.version(&version) && version >= 13000)
        driver.stream_green_context = dlsym(found, "cuStreamGetGreenCtx");
    __atomic_store_n(&verdict, has_all ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED, __ATOMIC_RELEASE);
}

CUresult driver_find(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static uint64_t next_search_ns;
    CUresult known = __atomic_load_n(&verdict, __ATOMIC_ACQUIRE);

    if (known != CUDA_ERROR_NOT_INITIALIZED ||
        clock_monotonic_ns() < __atomic_load_n(&next_search_ns, __ATOMIC_RELAXED))
        return known;
    void *found = dlopen(DRIVER_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
    if (found) {
        __atomic_store_n(&library, found, __ATOMIC_RELEASE);
        pthread_once(&once, bind_functions);
    } else {
        __atomic_store_n(&next_search_ns, clock_monotonic_ns() + SEARCH_INTERVAL_NS,
                         __ATOMIC_RELAXED);
    }
    dlerror();
    return __atomic_load_n(&verdict, __ATOMIC_ACQUIRE);
}

/* Retaining one that is not running would start it. */
CUcontext driver_primary_context(CUdevice device)
{
    CUcontext context = NULL;
    unsigned flags;
    int is_active = 0;

    if (driver.primary_state(device, &flags, &is_active) || !is_active ||
        driver.primary_retain(&context, device))
        return NULL;
    driver.primary_release(device);
    return context;
}

unsigned long long driver_primary_id(CUdevice device)
{
    CUcontext context = driver_primary_context(device);
    unsigned long long id;

    return context && !driver.context_id(context, &id) ? id + 1 : 0;
}

CUresult driver_enter(CUcontext context, struct visit *visit)
{
    CUcontext current = NULL;
    CUresult result = driver.context_current(&current);

    *visit = (struct visit){current != context, CU_STREAM_CAPTURE_MODE_RELAXED};
    if (result || (visit->has_pushed && (result = driver.context_push(context))))
        return result;
    if ((result = driver.exchange_capture_mode(&visit->capture_mode)) && visit->has_pushed)
        driver.context_pop(&current);
    return result;
}

void driver_leave(struct visit *visit)
{
    CUcontext popped;

    driver.exchange_capture_mode(&visit->capture_mode);
    if (visit->has_pushed)
        driver.context_pop(&popped);
}

CUresult driver_elapsed_ns(CUevent from, CUevent to, double *ns)
{
    float milliseconds = 0;
    CUresult result = driver.event_elapsed(&milliseconds, from, to);

    *ns = (double)milliseconds * 1e6;
    return result;
}
