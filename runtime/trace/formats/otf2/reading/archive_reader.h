/* Reads an archive, a rank at a time on each core, into a temporary file. So few of its files are
 * open at once, however many ranks it has. It runs in the worker. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_READING_ARCHIVE_READER_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_READING_ARCHIVE_READER_H

#include "trace/import/import.h"

/* At least one, in order of rank. They last as long as the worker, and must not be closed. */
reader_list archive_read(const char *anchor, bool keeps_times);

#endif
