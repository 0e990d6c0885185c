/* Has one rank of each host read the debug information for all of them. */
#ifndef RANKWEAVE_CLOSING_HOST_NAMES_H
#define RANKWEAVE_CLOSING_HOST_NAMES_H

#include "trace/formats/formats.h"
#include "trace/team/team.h"

/* All members call it, each with the readers of its spools and the member that reads for it.
 * Whatever fails here, a member looks up by itself later. */
void host_names_fetch(struct team *team, int32_t reader_member, const reader_list *spools);

#endif
