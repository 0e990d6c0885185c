/* rankweave: spans that time the work which they put on a CUDA stream.
 *
 *     {
 *         RANKWEAVE_CUDA_SPAN("stencil", stream);
 *         stencil<<<blocks, threads, 0, stream>>>(grid);
 *     }
 *
 * Each is an ordinary span on the calling thread, and a slice on the stream's track at the time at
 * which the GPU did the work. Neither end waits for the stream, which must outlast the span.
 *
 * Link librankweave-cuda. It needs no CUDA library, and without a GPU only the first half is
 * recorded. With -DRANKWEAVE_DISABLE it all compiles away, and there is nothing to link. */
#ifndef RANKWEAVE_CUDA_H
#define RANKWEAVE_CUDA_H

#include "rankweave.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What cudaStream_t and CUstream point to. */
struct CUstream_st;

#ifdef RANKWEAVE_DISABLE
static inline void rankweave_cuda_begin(rankweave_site *site, struct CUstream_st *stream)
{
    (void)site, (void)stream;
}

static inline void rankweave_cuda_end(void)
{
}
#else
#define RANKWEAVE_API __attribute__((visibility("default")))
/* Open a CUDA span on the calling thread, and close its innermost one, if it has one. A NULL stream
 * is the legacy default stream here; the macros follow nvcc's --default-stream. */
RANKWEAVE_API void rankweave_cuda_begin(rankweave_site *site, struct CUstream_st *stream);
RANKWEAVE_API void rankweave_cuda_end(void);
#undef RANKWEAVE_API
#endif

/* Time the rest of the enclosing scope. The name is a string literal, except that of
 * RANKWEAVE_CUDA_SPAN_NAMED. That name and the stream are evaluated only while tracing. */
#define RANKWEAVE_CUDA_SPAN(name, stream) RANKWEAVE_PRIVATE_CUDA_SPAN("" name, stream, __COUNTER__)
#define RANKWEAVE_CUDA_SPAN_NAMED(category, name, stream)                                          \
    RANKWEAVE_PRIVATE_CUDA_SCOPE(rankweave_site_for(name, category, __func__, __FILE__, __LINE__), \
                                 stream, __COUNTER__)

/* The same for a span that does not follow a scope. */
#define RANKWEAVE_CUDA_BEGIN(name, stream)                                                       \
    do {                                                                                         \
        RANKWEAVE_PRIVATE_SITE(rankweave_private_site, "span", "" name);                         \
        rankweave_cuda_begin(&rankweave_private_site,                                            \
                             RANKWEAVE_PRIVATE_IS_ON ? rankweave_private_stream(stream) : NULL); \
    } while (0)
#define RANKWEAVE_CUDA_END() rankweave_cuda_end()

#define RANKWEAVE_PRIVATE_CUDA_SPAN(name, stream, number) \
    RANKWEAVE_PRIVATE_NUMBERED_CUDA_SPAN(name, stream, number)
#define RANKWEAVE_PRIVATE_NUMBERED_CUDA_SPAN(name, stream, number)        \
    RANKWEAVE_PRIVATE_SITE(rankweave_private_site##number, "span", name); \
    RANKWEAVE_PRIVATE_CUDA_SCOPE(&rankweave_private_site##number, stream, number)
#define RANKWEAVE_PRIVATE_CUDA_SCOPE(site, stream, number) \
    RANKWEAVE_PRIVATE_NUMBERED_CUDA_SCOPE(site, stream, number)
#define RANKWEAVE_PRIVATE_NUMBERED_CUDA_SCOPE(site, stream, number)             \
    __attribute__((cleanup(rankweave_private_leave_cuda_scope), unused))        \
    const int rankweave_private_scope##number =                                 \
        RANKWEAVE_PRIVATE_IS_ON                                                 \
            ? (rankweave_cuda_begin(site, rankweave_private_stream(stream)), 1) \
            : 0

static inline struct CUstream_st *rankweave_private_stream(struct CUstream_st *stream)
{
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    return stream ? stream : (struct CUstream_st *)2; /* cudaStreamPerThread */
#else
    return stream;
#endif
}

static inline void rankweave_private_leave_cuda_scope(const int *has_begun)
{
    if (*has_begun)
        rankweave_cuda_end();
}

#ifdef __cplusplus
}
#endif

#endif
