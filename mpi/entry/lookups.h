/* Stands in for dlsym() and dlclose(). Julia and other foreign-function bindings look MPI up on its
 * own handle, where the dynamic linker would pass us by. */
#ifndef RANKWEAVE_MPI_ENTRY_LOOKUPS_H
#define RANKWEAVE_MPI_ENTRY_LOOKUPS_H

/* A thread of the parent may have held the lock on the list of loaded files. */
void lookups_note_fork(void);

#endif
