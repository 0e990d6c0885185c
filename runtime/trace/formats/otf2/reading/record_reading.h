/* Has libotf2 read the locations of one rank, in order of time, and hands each record to its
 * translation. libotf2 applies the clock offsets, and maps local references to global ones. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_READING_RECORD_READING_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_READING_RECORD_READING_H

#include "trace/formats/otf2/reading/translation.h"

void read_records(struct translation *translation, bool needs_local_definitions);

#endif
