/* Included once per MPI function, after the definitions that generate_wrappers.cmake writes.
 *
 * Every argument of MPI is an integer or a pointer, and so travels in a register or stack slot of
 * its own. Taking them as whole words, a wrapper that only times its call needs no types. */

#define WRAPPER_BODY(entry_point, quick_path_gives_way_to)                  \
    {                                                                       \
        const enum function function = JOIN(JOIN(FUNCTION_, PREFIX), NAME); \
        const enum entry entry = entry_point;                               \
        int (*const full_path)(WORDS) = quick_path_gives_way_to;            \
        MPI_Status *no_status = NULL;                                       \
        DECLARATIONS                                                        \
        BODY;                                                               \
    }

/* Samples show it under the function's own name. */
#define HEAD(prefix)                                                                    \
    HIDDEN int JOIN(JOIN(wrap_, prefix), NAME)(WORDS) __asm__(TEXT(prefix) TEXT(NAME)); \
    int JOIN(JOIN(wrap_, prefix), NAME)(WORDS)

/* A poll is compiled twice. With all rare cases left to the second, the first saves few registers.
 */
#if IS_POLL
#define WRAPPER(prefix, entry_point)                                            \
    static __attribute__((noinline)) int JOIN(JOIN(full_, prefix), NAME)(WORDS) \
        WRAPPER_BODY(entry_point, NULL) HEAD(prefix)                            \
            WRAPPER_BODY(entry_point, JOIN(JOIN(full_, prefix), NAME))
#else
#define WRAPPER(prefix, entry_point) HEAD(prefix) WRAPPER_BODY(entry_point, NULL)
#endif

WRAPPER(PREFIX, ENTRY_MPI)
WRAPPER(JOIN(P, PREFIX), ENTRY_PMPI)

#undef PREFIX
#undef NAME
#undef WORDS
#undef WORD_ARGUMENTS
#undef TYPES
#undef ARGUMENTS
#undef DECLARATIONS
#undef FORM
#undef REQUEST
#undef STATUS
#undef IS_POLL
#undef BODY
#undef WRAPPER
