#include "trace/formats/otf2/files/archive_files.h"

#include "base/files.h"
#include "base/settings.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAGIC_OFFSET = 2,
    /* After the numbers come the machine's name, which we leave empty, and the creator. */
    OWN_CREATOR_OFFSET = 47
};

bool archive_paths_of(const char *anchor, struct archive_paths *paths)
{
    int length = (int)strlen(anchor) - (int)strlen(OTF2_ENDING);

    return text_ends_with(anchor, OTF2_ENDING) && path_format(paths->anchor, "%s", anchor) &&
           path_format(paths->definitions, "%.*s.def", length, anchor) &&
           path_format(paths->folder, "%.*s", length, anchor);
}

enum anchor_kind anchor_kind_of(const char *path)
{
    char start[OWN_CREATOR_OFFSET + sizeof OWN_CREATOR] = "";
    struct stat status;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NO_ANCHOR;
    file_read_text(path, start, sizeof start);
    if (memcmp(start + MAGIC_OFFSET, "OTF2", sizeof "OTF2") != 0)
        return NO_ANCHOR;
    return strcmp(start + OWN_CREATOR_OFFSET, OWN_CREATOR) == 0 ? OWN_ANCHOR : FOREIGN_ANCHOR;
}

bool is_name_of_location_file(const char *name)
{
    const char *ending = name + strspn(name, "0123456789");

    return ending > name && (!strcmp(ending, ".evt") || !strcmp(ending, ".def"));
}

bool find_anchor_of_folder(const char *folder, char anchor[PATH_MAX])
{
    char real[PATH_MAX];

    return realpath(folder, real) && path_format(anchor, "%s" OTF2_ENDING, real) &&
           anchor_kind_of(anchor) != NO_ANCHOR;
}

bool belongs_to_archive(const char *path)
{
    char real[PATH_MAX], anchor[PATH_MAX];

    if (!realpath(path, real))
        return false;
    if (text_ends_with(real, ".def") &&
        path_format(anchor, "%.*s" OTF2_ENDING, (int)(strlen(real) - strlen(".def")), real) &&
        anchor_kind_of(anchor) != NO_ANCHOR)
        return true;
    if (!is_name_of_location_file(path_file_name(real)))
        return false;
    path_to_parent(real);
    return find_anchor_of_folder(real, anchor);
}
