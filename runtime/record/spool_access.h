/* The spool, for callers that do not hold the session lock. */
#ifndef RANKWEAVE_RECORD_SPOOL_ACCESS_H
#define RANKWEAVE_RECORD_SPOOL_ACCESS_H

#include "record/state.h"
#include "spool/format/spool_format.h"

/* Comes before an event that a reader has to sort into place.
 */
void session_expect_unordered_events(bool has_given_times);
bool session_has_unordered_events(void);

/* Adds a block to the spool; `head` is the struct that opens a block of this type. */
void session_define(enum block_type type, const void *head, const void *tail, size_t tail_size)
    PRIVATE_EXPORT(session_define);

/* The same for a large block with no head. False if the spool is at its limit. */
MUST_CHECK bool session_define_if_room(enum block_type type, const void *payload, size_t size);

/* For a process that fails after its recording has ended in good order. */
void session_note_failure(void) PRIVATE_EXPORT(session_note_failure);

/* The next free numbers. MPI's wrappers and PyTorch's may both define some. */
uint32_t session_number_group(void) PRIVATE_EXPORT(session_number_group);
uint32_t session_number_comm(void) PRIVATE_EXPORT(session_number_comm);

/* "" if there is none. */
void session_spool_path(char path[PATH_MAX]) PRIVATE_EXPORT(session_spool_path);
/* The folder that holds the spool, or "" if there is none. */
void session_spool_folder(char folder[PATH_MAX]) PRIVATE_EXPORT(session_spool_folder);

uint64_t session_spool_size(void) PRIVATE_EXPORT(session_spool_size);

void session_delete_spool(void) PRIVATE_EXPORT(session_delete_spool);

#endif
