/* Stands in for functions of libc:
 *
 *     WRAPPER(int, close, (int fd))
 *     {
 *         return NEXT(close)(fd);
 *     }
 *
 * A wrapper has its symbol by an asm label, since libc's headers rename and inline many of these.
 */
#ifndef RANKWEAVE_SOURCES_IO_INTERPOSING_H
#define RANKWEAVE_SOURCES_IO_INTERPOSING_H

#include "base/compiler.h"

/* Stores and returns the next definition, or else a function that fails. Keeps errno. */
void *find_next(void **next, const char *name);

/* All are looked up at load time, since dlsym() is not safe in a signal handler or after vfork().
 * Only the constructors of other libraries can come earlier. */
#define WRAPPER(type, name, parameters)                             \
    static void *next_##name;                                       \
    __attribute__((constructor)) static void find_next_##name(void) \
    {                                                               \
        find_next(&next_##name, #name);                             \
    }                                                               \
    LONE_WRAPPER(type, name, parameters)

/* One that passes its call on to another function, as fprintf() does to vfprintf(). */
#define LONE_WRAPPER(type, name, parameters)             \
    EXPORTED type wrap_##name parameters __asm__(#name); \
    type wrap_##name parameters

#define NEXT(name)                                                              \
    ((__typeof__(&wrap_##name))(__atomic_load_n(&next_##name, __ATOMIC_RELAXED) \
                                    ?: find_next(&next_##name, #name)))

/* The body of a wrapper whose `format` is followed by `values`. */
#define RETURN_WITH_VALUES(call) \
    va_list values;              \
                                 \
    va_start(values, format);    \
    int result = call;           \
    va_end(values);              \
    return result

#endif
