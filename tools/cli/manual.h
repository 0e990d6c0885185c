/* The commands' descriptions, as the manual page. */
#ifndef RANKWEAVE_CLI_MANUAL_H
#define RANKWEAVE_CLI_MANUAL_H

/* Prints it on stdout, in roff with the man macros. */
void manual_print(void);

#endif
