/* Starts the sampler, if the settings ask for it. Call it without the session lock. It keeps errno.
 */
#ifndef RANKWEAVE_RECORD_SESSION_SAMPLING_H
#define RANKWEAVE_RECORD_SESSION_SAMPLING_H

/* For a session that has started, or whose settings have changed. */
void sampling_start(void);

#endif
