#include "trace/symbols/elf_file.h"

#include "base/files.h"
#include "trace/symbols/shortage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

static const char *open_path(struct elf_file *file, const char *path, struct stat *status)
{
    *file = (struct elf_file){0};
    shortage_note();
    if (stat(path, status) != 0)
        return strerror(errno);
    if (!S_ISREG(status->st_mode))
        return "it is not a file";
    if ((file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0)
        return strerror(errno);
    if ((file->elf = libdw.elf_begin(file->fd, ELF_C_READ_MMAP, NULL)))
        return NULL;
    close(file->fd);
    return "it cannot be read";
}

static bool has_build_id(const struct elf_file *file, const struct image_block *image)
{
    const void *id = NULL;
    ssize_t size = libdw.dwelf_elf_gnu_build_id(file->elf, &id);

    return size > 0 && MIN(size, BUILD_ID_LIMIT) == image->build_id_size &&
           memcmp(id, image->build_id, image->build_id_size) == 0;
}

const char *elf_file_open(struct elf_file *file, const struct image *image)
{
    struct stat status;
    const char *problem = open_path(file, image->path, &status);

    if (problem ||
        (image->block.build_id_size ? has_build_id(file, &image->block)
                                    : file_changed_ns(&status) == image->block.changed_ns))
        return problem;
    elf_file_close(file);
    return "it has changed since it was loaded";
}

static bool has_checksum(const struct elf_file *file, GElf_Word checksum)
{
    size_t size = 0;
    const char *bytes = libdw.elf_rawfile(file->elf, &size);

    return bytes && crc32_z(0, (const Bytef *)bytes, size) == checksum;
}

static bool open_if_matching(struct elf_file *file, const char *path,
                             const struct image_block *image, GElf_Word checksum)
{
    struct stat status;

    if (!open_path(file, path, &status) &&
        !(image->build_id_size ? has_build_id(file, image) : has_checksum(file, checksum)))
        elf_file_close(file);
    return file->elf;
}

static bool open_by_build_id(struct elf_file *file, const struct image_block *image,
                             const char *folder, int folder_length)
{
    char digits[2 * BUILD_ID_LIMIT + 1], path[PATH_MAX];

    for (size_t i = 0; i < image->build_id_size; i++)
        snprintf(digits + 2 * i, 3, "%02x", image->build_id[i]);
    return image->build_id_size &&
           path_format(path, "%.*s/.build-id/%.2s/%s.debug", folder_length, folder, digits,
                       digits + 2) &&
           open_if_matching(file, path, image, 0);
}

static bool open_by_link(struct elf_file *file, const struct image *image, Elf *own)
{
    static const char *const places[][2] = {{"", ""}, {"", "/.debug"}, {SYSTEM_DEBUG_FOLDER, ""}};
    GElf_Word checksum = 0;
    const char *name = libdw.dwelf_elf_gnu_debuglink(own, &checksum);
    char real[PATH_MAX], path[PATH_MAX];

    shortage_note();
    if (!name || !realpath(image->path, real))
        return false;
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (path_format(path, "%s%.*s%s/%s", places[i][0], (int)(strrchr(real, '/') - real), real,
                        places[i][1], name) &&
            strcmp(path, real) != 0 && open_if_matching(file, path, &image->block, checksum))
            return true;
    return false;
}

bool elf_file_open_debug(struct elf_file *file, const struct image *image,
                         const struct elf_file *own)
{
    const char *folders = getenv("RANKWEAVE_DEBUG_PATH");

    for (const char *at = folders ? folders : ""; *(at += strspn(at, ":")); at += strcspn(at, ":"))
        if (open_by_build_id(file, &image->block, at, (int)strcspn(at, ":")))
            return true;
    return open_by_build_id(file, &image->block, SYSTEM_DEBUG_FOLDER, PATH_MAX) ||
           (own->elf && open_by_link(file, image, own->elf));
}

void elf_file_close(struct elf_file *file)
{
    if (file->elf) {
        libdw.elf_end(file->elf);
        close(file->fd);
    }
    file->elf = NULL;
}
