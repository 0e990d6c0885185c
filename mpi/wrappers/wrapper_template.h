/* Included once per MPI function, after the definitions that generate_wrappers.cmake writes.
 *
 * Every argument of MPI is an integer or a pointer, and so travels in a register or stack slot of
 * its own. Taking them as whole words lets us pass a call on unharmed even when the program uses
 * another MPI, whose handles are wider than ours. */

#define WRAPPER_BODY(entry_point, quick_path_gives_way_to)       \
    {                                                            \
        const enum function function = JOIN(FUNCTION_, NAME);    \
        const enum entry entry = entry_point;                    \
        int (*const full_path)(WORDS) = quick_path_gives_way_to; \
        MPI_Status *no_status = NULL;                            \
        DECLARATIONS                                             \
        BODY;                                                    \
    }

#define EXPORT(prefix)                                                                    \
    EXPORTED int JOIN(JOIN(wrap_, prefix), NAME)(WORDS) __asm__(TEXT(prefix) TEXT(NAME)); \
    int JOIN(JOIN(wrap_, prefix), NAME)(WORDS)

/* A poll is compiled twice. With all rare cases left to the second, the first saves few registers.
 */
#if IS_POLL
#define WRAPPER(prefix, entry_point)                                            \
    static __attribute__((noinline)) int JOIN(JOIN(full_, prefix), NAME)(WORDS) \
        WRAPPER_BODY(entry_point, NULL) EXPORT(prefix)                          \
            WRAPPER_BODY(entry_point, JOIN(JOIN(full_, prefix), NAME))
#else
#define WRAPPER(prefix, entry_point) EXPORT(prefix) WRAPPER_BODY(entry_point, NULL)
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
