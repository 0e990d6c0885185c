/* How much disk this process's spool may take. A rank's processes together stay within
 * --spool-limit, and a job's ranks within --spool-share of the space that is still free. The room
 * is granted in growing steps, so a spool stops early when the program itself fills the disk.
 *
 * Call these with the session lock held. */
#ifndef RANKWEAVE_RECORD_ALLOWANCE_H
#define RANKWEAVE_RECORD_ALLOWANCE_H

#include "record/spool_writer.h"
#include "record/state.h"

/* What a refusal sets errno to. No write fails with these. */
enum {
    OVER_LIMIT = E2BIG,
    OVER_SHARE = ENOBUFS
};

/* For a new spool, once the roster of its family is located. */
void allowance_start(const struct identity *identity, struct spool_writer *spool, bool on_network);

/* Whether the spool may grow to this size. */
MUST_CHECK bool allowance_covers(uint64_t size);
/* The same for the disk alone, were the spool the only one of its rank. */
bool allowance_disk_could_hold(uint64_t size);
/* How large the spool could get, as of the last grant. */
uint64_t allowance_ceiling(void);
/* Up to this size the answer is yes, without asking. */
uint64_t allowance_granted(void);
/* Gives the rest back to the family. */
void allowance_shrink(uint64_t size);

/* Notes that this process was refused room, or even a spool. True for the first of a family, so
 * that a thousand children do not print a thousand warnings. */
bool allowance_note_refusal(bool has_spool);
/* How many of the family have had no spool since the last call. */
uint64_t allowance_take_unrecorded(void);

#endif
