#include "sources/cuda/losses.h"

#include "base/notice.h"
#include "record/api/note.h"

static const struct cause {
    CUresult result;
    const char *text, *remedy;
} causes[] = {
    {LOST_TO_CAPTURE, "a graph was being captured", NULL},
    {CUDA_ERROR_NOT_INITIALIZED, "CUDA was not running",
     "There is no driver or GPU, or the span began before the program's first CUDA call"},
    {CUDA_ERROR_INVALID_CONTEXT, "the thread had no device", "Call cudaSetDevice() first"},
    {CUDA_ERROR_NOT_SUPPORTED, "the driver is too old", "We need one for CUDA 12.0 or later"},
    {LOST_TO_RESET, "the context was destroyed, or is no longer current",
     "Call rankweave_flush() before a device is reset, or a context of your own is left"},
    {LOST_TO_FORK, "the process was forked after CUDA had started", "CUDA does not work there"},
    {LOST_TO_EXIT, "the process was exiting", "End them before main() returns"},
    {LOST_TO_LIMIT, "too many spans were open or waiting for the GPU", "Use fewer"},
    {LOST_UNFINISHED, "the recording ended first", "End them, and wait for their streams"},
};

/* The count of causes stands for any other. */
static size_t index_of(CUresult result)
{
    size_t index = 0;

    while (index < COUNT_OF(causes) && causes[index].result != result)
        index++;
    return index;
}

const char *loss_text(CUresult cause)
{
    const char *name = NULL;

    if (index_of(cause) < COUNT_OF(causes))
        return causes[index_of(cause)].text;
    return driver.error_name(cause, &name) || !name ? "the driver gave an error" : name;
}

void losses_add(CUresult cause, uint64_t count)
{
    static bool was_told[COUNT_OF(causes) + 1];
    size_t index = index_of(cause);
    const char *remedy =
        index < COUNT_OF(causes) ? causes[index].remedy : "The program's own calls may fail too";

    if (!count)
        return;
    note_losses(count);
    if (remedy && !__atomic_exchange_n(&was_told[index], true, __ATOMIC_RELAXED))
        notice("CUDA spans get no GPU time, and count as dropped: %s. %s", loss_text(cause),
               remedy);
}
