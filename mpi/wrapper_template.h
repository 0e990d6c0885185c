/* Included once per MPI function, after the definitions that generate_wrappers.cmake writes.
 *
 * Every argument of MPI is an integer or a pointer, and so travels in a register or stack slot of
 * its own. Taking them as whole words lets us pass a call on unharmed even when the program uses
 * another MPI, whose handles are wider than ours. */

#define WRAPPER(prefix, entry_point)                                           \
    EXPORTED int JOIN(wrap_##prefix, NAME)(WORDS) __asm__(#prefix TEXT(NAME)); \
    int JOIN(wrap_##prefix, NAME)(WORDS)                                       \
    {                                                                          \
        const enum function function = JOIN(FUNCTION_, NAME);                  \
        const enum entry entry = entry_point;                                  \
        __attribute__((unused)) MPI_Status *no_status = NULL;                  \
        DECLARATIONS                                                           \
        BODY;                                                                  \
    }

WRAPPER(MPI_, ENTRY_MPI)
WRAPPER(PMPI_, ENTRY_PMPI)

#undef NAME
#undef WORDS
#undef WORD_ARGUMENTS
#undef TYPES
#undef ARGUMENTS
#undef DECLARATIONS
#undef FORM
#undef REQUEST
#undef STATUS
#undef BODY
