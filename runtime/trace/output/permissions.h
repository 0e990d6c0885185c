/* Hands on who may use a file to the one that replaces it. */
#ifndef RANKWEAVE_TRACE_OUTPUT_PERMISSIONS_H
#define RANKWEAVE_TRACE_OUTPUT_PERMISSIONS_H

/* Gives `fd` the mode, access list, group and owner of the file at `path`, if there is one. What is
 * not permitted leaves `fd` open to fewer people, never to more. */
void permissions_copy(const char *path, int fd);

#endif
