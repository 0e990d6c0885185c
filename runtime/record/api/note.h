/* Records the program's events other than begins and ends. */
#ifndef RANKWEAVE_RECORD_API_NOTE_H
#define RANKWEAVE_RECORD_API_NOTE_H

#include <rankweave.h>

#include "base/compiler.h"
#include "base/details.h"
#include "spool/format/record_format.h"

#include <stdbool.h>

struct note {
    enum note_type type;
    uint32_t site;
    uint64_t values[2];
    const char *track; /* for what lies on a named track */
    const rankweave_arg *args;
    size_t arg_count;
    uint32_t stack; /* or 0 */
};

/* The site for an event, or 0 if it is not to be recorded. Starts an armed session. */
uint32_t note_site(const char *name, const char *category) PRIVATE_EXPORT(note_site);
/* Does nothing if the site is 0, unless the note needs none. */
void note_append(const struct note *note) PRIVATE_EXPORT(note_append);
/* Counts events that their source could not record. */
void note_losses(uint64_t count) PRIVATE_EXPORT(note_losses);

#endif
