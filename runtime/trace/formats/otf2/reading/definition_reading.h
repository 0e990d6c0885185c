/* Reads the anchor and the global definitions. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_READING_DEFINITION_READING_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_READING_DEFINITION_READING_H

#include "trace/formats/otf2/reading/definitions.h"

/* Takes them zeroed. */
void definitions_read(struct archive_definitions *definitions, const char *anchor);

#endif
