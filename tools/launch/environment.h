/* Sets up the environment in which `rankweave run` starts a program. */
#ifndef RANKWEAVE_LAUNCH_ENVIRONMENT_H
#define RANKWEAVE_LAUNCH_ENVIRONMENT_H

#include "base/compiler.h"
#include "base/settings.h"

/* Reads the variables into `settings`, as strictly as options: a job is too costly to start with a
 * typo. False, with a message, if one is wrong. */
MUST_CHECK bool read_settings_strictly(struct settings *settings);

/* Sets the variables that load our libraries and name the run. False, with a message, if a library
 * is missing. */
MUST_CHECK bool prepare_environment(const struct launcher *launcher,
                                    const struct settings *settings);

#endif
