/* The binary interfaces of MPI. Libraries of one interface agree on handles, constants and the
 * layout of a status, so one build of our wrappers serves them all. */
#ifndef RANKWEAVE_MPI_INTERFACES_INTERFACES_H
#define RANKWEAVE_MPI_INTERFACES_INTERFACES_H

#include <stddef.h>

enum interface_kind {
    INTERFACE_OTHER,
    INTERFACE_OPENMPI,
    INTERFACE_MPICH, /* also of Intel MPI, Cray MPICH and MVAPICH */
    INTERFACE_STANDARD
};

struct interface {
    enum interface_kind kind;
    const char *word;    /* in the names of its modules */
    const char *release; /* of the MPI that it was built with */
    const char *library; /* the path that this MPI had then */
};

/* Those of this build, up to one without a word. The first is the one to use when nothing tells. */
extern const struct interface built_interfaces[];

/* As in "the interface of Open MPI". */
const char *interface_title(enum interface_kind kind);

/* By what the library has and says. It passes no handle, and works before MPI_Init. */
enum interface_kind interface_kind_of(void *library);

/* NULL if this build has nothing for the library. */
const struct interface *interface_built_for(void *library);

/* A sentence without its stop: what the library is, and how to get a build that serves it. */
void interface_explain_lack(void *library, char *text, size_t size);

#endif
