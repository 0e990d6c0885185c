/* An OTF2 archive on the disk: the anchor NAME.otf2, the definitions NAME.def, and the folder NAME
 * with two files for each location. None of this needs libotf2. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_FILES_ARCHIVE_FILES_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_FILES_ARCHIVE_FILES_H

#include "base/compiler.h"

#include <limits.h>
#include <stdbool.h>

/* How the creator starts that our anchors name. */
#define OWN_CREATOR "rankweave "

struct archive_paths {
    char anchor[PATH_MAX], definitions[PATH_MAX], folder[PATH_MAX];
};

/* False unless the name is that of an anchor, and short enough. */
MUST_CHECK bool archive_paths_of(const char *anchor, struct archive_paths *paths);

enum anchor_kind {
    NO_ANCHOR,
    FOREIGN_ANCHOR,
    OWN_ANCHOR
};

/* By content. */
enum anchor_kind anchor_kind_of(const char *path);

/* Such as "12.evt" or "12.def". */
bool is_name_of_location_file(const char *name);

/* Whether the path leads to the definitions of an archive, or to a file of its locations. */
bool belongs_to_archive(const char *path);

/* Finds the anchor of the archive whose locations are in this folder. */
MUST_CHECK bool find_anchor_of_folder(const char *folder, char anchor[PATH_MAX]);

#endif
