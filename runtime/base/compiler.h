/* Compiler hints, and the way our libraries share symbols that are not part of the API. */
#ifndef RANKWEAVE_BASE_COMPILER_H
#define RANKWEAVE_BASE_COMPILER_H

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define HIDDEN __attribute__((visibility("hidden")))
#define EXPORTED __attribute__((visibility("default")))

/* For the few loops that gain much from AVX2 and BMI2: compiled twice, and chosen by the loader. */
#if defined(__x86_64__) && __GNUC__ >= 12 && !defined(__SANITIZE_THREAD__)
#define ALSO_FOR_NEW_CPUS __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define ALSO_FOR_NEW_CPUS
#endif

/* Marks a function that can fail. Where that changes nothing, the caller says so by IGNORE(). */
#define MUST_CHECK __attribute__((warn_unused_result))
#define IGNORE(call) ((void)!(call))

/* The general TLS model calls into the dynamic linker, which may allocate. */
#define FAST_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* Follows a declaration. The symbol gets a prefix that cannot clash with the program's. */
#define PRIVATE_EXPORT(name) __asm__("rankweave_private_" #name) EXPORTED

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#endif
