#include "trace/formats/otf2/reading/archive_opening.h"

#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* The last bytes of every file of definitions or events. */
static const char file_ending[] = {2, 1};

OTF2_Reader *archive_open(const struct archive_paths *paths)
{
    OTF2_FileSubstrate substrate = OTF2_SUBSTRATE_UNDEFINED;

    worker_expect("the anchor file is damaged, or of a later release than libotf2 " OTF2_VERSION
                  " reads");
    OTF2_Reader *reader = OTF2_Reader_Open(paths->anchor);

    need_success(reader ? OTF2_Reader_GetFileSubstrate(reader, &substrate) : OTF2_ERROR_INVALID);
    need_success(OTF2_Reader_SetSerialCollectiveCallbacks(reader));
    if (substrate != OTF2_SUBSTRATE_POSIX)
        give_up("its events are not in plain files; SIONlib's containers cannot be read");
    return reader;
}

uint64_t need_whole_file(const char *path, const char *contents)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char ending[sizeof file_ending];
    struct stat status;

    if (fd < 0 && errno == ENOENT)
        give_up("the archive is incomplete: %s, with %s, is missing", path, contents);
    if (fd < 0 || fstat(fd, &status) != 0)
        give_up("%s: %s", path, strerror(errno));
    uint64_t size = (uint64_t)status.st_size;

    if (!S_ISREG(status.st_mode) || size < sizeof ending ||
        file_read(fd, ending, sizeof ending, size - sizeof ending) != sizeof ending ||
        memcmp(ending, file_ending, sizeof ending) != 0)
        give_up("the archive is incomplete: %s, with %s, is %s", path, contents,
                size ? "cut short" : "empty");
    close(fd);
    return size;
}

void location_path(const struct archive_paths *paths, OTF2_LocationRef location, const char *ending,
                   char path[PATH_MAX])
{
    if (!path_format(path, "%s/%" PRIu64 ".%s", paths->folder, location, ending))
        give_up("%s", strerror(errno));
}
