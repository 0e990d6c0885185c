/* OTF2's collective operations, and the kinds of calls that they are. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_CONVENTIONS_COLLECTIVE_OPERATIONS_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_CONVENTIONS_COLLECTIVE_OPERATIONS_H

#include "trace/model/model.h"

#include <otf2/otf2.h>

/* Whether OTF2 has an operation for calls of this kind. */
bool kind_has_operation(enum site_kind kind);
/* For such a call. A name that does not tell gives the commonest operation of its kind. */
OTF2_CollectiveOp operation_of_call(const char *name, struct meaning meaning);
struct meaning meaning_of_operation(OTF2_CollectiveOp operation);

#endif
