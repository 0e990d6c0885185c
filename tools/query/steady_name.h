/* A name without what changes from one run, or one edit, to the next. */
#ifndef RANKWEAVE_QUERY_STEADY_NAME_H
#define RANKWEAVE_QUERY_STEADY_NAME_H

/* Removes addresses and line numbers, in place. */
void make_name_steady(char *name);

#endif
