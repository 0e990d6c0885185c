/* rankweave: spans in your own code, on one timeline with every rank's MPI calls.
 *
 *     void step(void)
 *     {
 *         RANKWEAVE_SPAN("step");
 *         ...
 *     }
 *
 * Spans are recorded when the program runs under `rankweave run`, or has librankweave-mpi linked
 * or preloaded. Otherwise they do nothing. Any thread may record; a signal handler may not. */
#ifndef RANKWEAVE_H
#define RANKWEAVE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__) && !defined(__clang__) && defined(__x86_64__)
#define RANKWEAVE_PRIVATE_API __attribute__((visibility("default"), noplt))
#else
#define RANKWEAVE_PRIVATE_API __attribute__((visibility("default")))
#endif

/* A place in the source. The macros below make these; one made by hand must be writable and have
 * `id` and `reserved` zero. Its strings are copied on first use, and any of them may be NULL. */
typedef struct rankweave_site {
    const char *name;
    const char *category;
    const char *function;
    const char *file;
    uint32_t line;
    uint32_t id;
    uint64_t reserved;
} rankweave_site;

/* Opens a span on the calling thread. */
RANKWEAVE_PRIVATE_API void rankweave_begin(rankweave_site *site);

/* Closes the calling thread's innermost span, if it has one. */
RANKWEAVE_PRIVATE_API void rankweave_end(void);

/* Times the rest of the enclosing scope, however it is left. `name` is a string literal. */
#define RANKWEAVE_SPAN(name) RANKWEAVE_PRIVATE_SPAN(name, __COUNTER__)

/* The same for a span that does not follow a scope. */
#define RANKWEAVE_BEGIN(name)                                 \
    do {                                                      \
        RANKWEAVE_PRIVATE_SITE(rankweave_private_site, name); \
        rankweave_begin(&rankweave_private_site);             \
    } while (0)
#define RANKWEAVE_END() rankweave_end()

/* Names with "private" in them are not part of the API. */

#define RANKWEAVE_PRIVATE_SITE(variable, name) \
    static rankweave_site variable = {"" name, "span", __func__, __FILE__, __LINE__, 0, 0}

#define RANKWEAVE_PRIVATE_SPAN(name, number) RANKWEAVE_PRIVATE_NUMBERED_SPAN(name, number)
#define RANKWEAVE_PRIVATE_NUMBERED_SPAN(name, number)               \
    RANKWEAVE_PRIVATE_SITE(rankweave_private_site##number, name);   \
    __attribute__((cleanup(rankweave_private_leave_scope), unused)) \
    const char rankweave_private_scope##number =                    \
        (rankweave_begin(&rankweave_private_site##number), '\0')

static inline void rankweave_private_leave_scope(const char *scope)
{
    (void)scope;
    rankweave_end();
}

#ifdef __cplusplus
}
#endif

#endif
