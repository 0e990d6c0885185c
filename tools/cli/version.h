#ifndef RANKWEAVE_CLI_VERSION_H
#define RANKWEAVE_CLI_VERSION_H

/* The release, and the MPIs and optional parts of this build. */
void version_print(void);

#endif
