/* A name without what changes from one run, or one edit, to the next. */
#ifndef RANKWEAVE_QUERY_STEADY_NAME_H
#define RANKWEAVE_QUERY_STEADY_NAME_H

/* Removes addresses and line numbers, in place. */
void make_name_steady(char *name);

/* The same for the name of a region or a function. It also removes what a rebuild changes, which is
 * offsets in a file and the suffixes of a compiler's clones, and the numbers of PyTorch's steps. */
void make_code_name_steady(char *name);

#endif
