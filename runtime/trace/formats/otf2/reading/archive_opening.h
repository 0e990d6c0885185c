/* Opens an archive for libotf2, and checks its files first, since libotf2 would read past the end
 * of one that is cut short. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_READING_ARCHIVE_OPENING_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_READING_ARCHIVE_OPENING_H

#include "trace/formats/otf2/conventions/worker.h"
#include "trace/formats/otf2/files/archive_files.h"

OTF2_Reader *archive_open(const struct archive_paths *paths);

/* Gives up unless the file is there and whole. Returns its size, which its records cannot
 * outnumber. `contents` is what it holds, such as "the definitions". */
uint64_t need_whole_file(const char *path, const char *contents);

/* `ending` is "evt" or "def". */
void location_path(const struct archive_paths *paths, OTF2_LocationRef location, const char *ending,
                   char path[PATH_MAX]);

#endif
