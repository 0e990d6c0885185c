/* Reads and patches a loaded file in memory. It calls nothing of the loader's, so it runs no
 * constructor, and may be used within dl_iterate_phdr(). */
#ifndef RANKWEAVE_MPI_ENTRY_LOADED_FILE_H
#define RANKWEAVE_MPI_ENTRY_LOADED_FILE_H

#include <link.h>
#include <stdbool.h>

typedef struct dl_phdr_info loaded_file;

/* A place where a file has the address of a symbol. */
struct binding {
    void **slot;
    const char *name;
    bool is_call; /* and so may not be bound yet */
};

/* True ends the walk. */
typedef bool binding_visitor(const loaded_file *file, const struct binding *binding, void *context);

/* Returns whether the visitor has ended it. */
bool loaded_file_visit(const loaded_file *file, bool only_weak, binding_visitor *visit,
                       void *context);

void loaded_file_rebind(const loaded_file *file, const struct binding *binding, void *target);

bool loaded_file_defines(const loaded_file *file, const char *name);
bool loaded_file_holds(const loaded_file *file, const void *address);

#endif
