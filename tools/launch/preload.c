#include "launch/preload.h"

#include "base/files.h"
#include "base/notice.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool append_to_variable(const char *variable, const char *item)
{
    const char *old = getenv(variable);
    char *value;

    if (asprintf(&value, "%s%s%s", old ? old : "", old && *old ? ":" : "", item) < 0)
        return false;
    bool added = setenv(variable, value, 1) == 0;
    free(value);
    return added;
}

static void get_program_folder(char folder[PATH_MAX])
{
    if (realpath("/proc/self/exe", folder))
        path_to_parent(folder);
    else
        *folder = '\0';
}

bool find_library(const char *name, char path[PATH_MAX])
{
    char folder[PATH_MAX];

    get_program_folder(folder);
    return path_format(path, "%s/" LIBRARY_FOLDER_FROM_PROGRAM, folder) && realpath(path, folder) &&
           path_format(path, "%s/%s", folder, name) && access(path, R_OK) == 0;
}

bool find_mpi_part(const char *name, char path[PATH_MAX])
{
    char program_folder[PATH_MAX];

    if (find_library(name, path))
        return true;
    get_program_folder(program_folder);
    notice("cannot find %s in %s/" LIBRARY_FOLDER_FROM_PROGRAM
           "; this rankweave was built without MPI, or moved away from its libraries",
           name, program_folder);
    return false;
}

static bool preload(const char *path)
{
    /* LD_PRELOAD splits at spaces, and LD_LIBRARY_PATH does not. */
    return append_to_variable("LD_PRELOAD", strchr(path, ' ') ? strrchr(path, '/') + 1 : path);
}

bool preload_wrappers(void)
{
    /* Our libraries work only with those of their own release, so these take the place of whichever
     * installation's the program is linked to. */
    static const char *const companions[] = {RECORDER_LIBRARY, CUDA_LIBRARY};
    char folder[PATH_MAX], library[PATH_MAX];

    if (!find_mpi_part(WRAPPER_LIBRARY, library))
        return false;
    memcpy(folder, library, sizeof folder);
    path_to_parent(folder);
    if (strpbrk(folder, strchr(folder, ' ') ? ":;" : ":")) {
        notice("the dynamic linker cannot load from %s, because of the ':' or ';' in it", folder);
        return false;
    }
    /* AddressSanitizer aborts a program unless it is the first library, lest another one replace
     * malloc. We do not. */
    bool is_set = append_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0") &&
                  (!strchr(folder, ' ') || append_to_variable("LD_LIBRARY_PATH", folder)) &&
                  preload(library);

    for (size_t i = 0; i < COUNT_OF(companions); i++)
        is_set = is_set && (!find_library(companions[i], library) || preload(library));
    return is_set;
}

bool preload_part(const char *name)
{
    char library[PATH_MAX];

    if (find_library(name, library))
        return preload(library);
    notice("cannot find %s among the libraries of this rankweave", name);
    return false;
}

/* A PyTorch job ends by running this program again. */
bool preload_torch_hook(void)
{
    char library[PATH_MAX], program[PATH_MAX];

    return !find_library(TORCH_LIBRARY, library) || !realpath("/proc/self/exe", program) ||
           (setenv("RANKWEAVE_PRIVATE_PROGRAM", program, 1) == 0 && preload(library));
}

static int open_program(const char *program)
{
    const char *folders = getenv("PATH");
    char path[PATH_MAX];

    if (strchr(program, '/') || !folders)
        return open(program, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    for (;; folders++) {
        int length = (int)strcspn(folders, ":");
        if (path_format(path, "%.*s%s%s", length, folders, length ? "/" : "", program) &&
            access(path, X_OK) == 0)
            return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        folders += length;
        if (!*folders)
            return -1;
    }
}

bool is_statically_linked(const char *program)
{
    int fd = open_program(program);
    Elf64_Ehdr header;
    Elf64_Phdr segment;

    if (fd < 0)
        return false;
    bool is_static = file_read(fd, &header, sizeof header, 0) == sizeof header &&
                     memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
                     header.e_ident[EI_CLASS] == ELFCLASS64;
    for (uint64_t i = 0; is_static && i < header.e_phnum; i++)
        is_static = file_read(fd, &segment, sizeof segment,
                              header.e_phoff + i * header.e_phentsize) == sizeof segment &&
                    segment.p_type != PT_INTERP;
    close(fd);
    return is_static;
}
