/* Finds the requests of a list of which only the digest was recorded. */
#ifndef RANKWEAVE_SPOOL_READER_REQUEST_DIGEST_H
#define RANKWEAVE_SPOOL_READER_REQUEST_DIGEST_H

#include "spool/reader/requests.h"

typedef ARRAY(const struct request *) request_list;

/* Fills an empty list with the requests that have this digest, and returns true. If it cannot tell,
 * it lists all that exist. A lack of memory is noted in `requests`. */
bool requests_with_digest(struct requests *requests, uint64_t digest, request_list *list);

/* Fills an empty list with all that exist. */
void requests_list_all(struct requests *requests, request_list *list);

#endif
