/* Takes the place of librankweave-cuda in a build without the CUDA headers. */
#include "sources/cuda/spans.h"

#include "base/notice.h"
#include "record/api/note.h"

struct timing *cuda_timing_begin(rankweave_site *site, struct CUstream_st *stream)
{
    static bool has_told;

    (void)stream;
    if (!note_site(site->name, site->category))
        return NULL;
    note_losses(1);
    if (!__atomic_exchange_n(&has_told, true, __ATOMIC_RELAXED))
        notice("CUDA spans get no GPU time, and count as dropped: this rankweave was built without "
               "cuda.h. Build it again with CUDA_HOME set");
    return NULL;
}

void cuda_timing_end(struct timing *timing)
{
    (void)timing;
}

void cuda_timing_abandon(struct timing *timing)
{
    (void)timing;
}
