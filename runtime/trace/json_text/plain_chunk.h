/* Copies text that needs no escaping, in either direction, many bytes at a time. */
#ifndef RANKWEAVE_TRACE_JSON_TEXT_PLAIN_CHUNK_H
#define RANKWEAVE_TRACE_JSON_TEXT_PLAIN_CHUNK_H

#include "base/compiler.h"

#include <stdbool.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum {
    CHUNK_SIZE = 16
};

ALWAYS_INLINE bool is_plain(char character)
{
    return (unsigned char)(character - ' ') < 0x7f - ' ' && character != '"' && character != '\\';
}

/* Copies a chunk, and returns how many of its first bytes stand for themselves in a string. */
ALWAYS_INLINE unsigned copy_plain_chunk(char *to, const char *from)
{
#ifdef __SSE2__
    __m128i chunk = _mm_loadu_si128((const __m128i *)from);
    /* With 1 added, the bytes from 127 on are negative or 0. */
    __m128i special =
        _mm_or_si128(_mm_or_si128(_mm_cmpeq_epi8(chunk, _mm_set1_epi8('"')),
                                  _mm_cmpeq_epi8(chunk, _mm_set1_epi8('\\'))),
                     _mm_cmplt_epi8(_mm_add_epi8(chunk, _mm_set1_epi8(1)), _mm_set1_epi8(' ' + 1)));

    _mm_storeu_si128((__m128i *)to, chunk);
    return (unsigned)__builtin_ctz((unsigned)_mm_movemask_epi8(special) | 1U << CHUNK_SIZE);
#else
    unsigned count = 0;

    for (; count < CHUNK_SIZE && is_plain(from[count]); count++)
        to[count] = from[count];
    return count;
#endif
}

#endif
