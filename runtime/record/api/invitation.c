#include "record/api/invitation.h"

#include "record/family.h"
#include "record/sites.h"

#include <stdio.h>
#include <string.h>

#define SEPARATOR "\x1f"

enum {
    APPENDS = 'a',
    KEEPS_EXISTING = 'k',
    REPLACES = 'r'
};

/* A descriptor does not survive exec, but the file behind it may have a name. */
static void name_destination(const struct destination *destination, char path[PATH_MAX])
{
    char link[64];

    snprintf(link, sizeof link, "/proc/self/fd/%d", destination->file.fd);
    path_format(path, "%s", destination->path);
    if (!*path && destination->appends && destination->start >= 0 && !realpath(link, path))
        *path = '\0';
}

char *invitation_write(const struct destination *destination)
{
    const struct identity *identity = session_identity();
    char *invitation, path[PATH_MAX];

    name_destination(destination, path);
    int mode = *path && destination->appends ? APPENDS
               : destination->keeps_existing ? KEEPS_EXISTING
                                             : REPLACES;
    return asprintf(&invitation,
                    "%d" SEPARATOR "%c" SEPARATOR "%s" SEPARATOR "%s" SEPARATOR "%s" SEPARATOR
                    "%s" SEPARATOR "%s" SEPARATOR "%s" SEPARATOR "%s",
                    *path ? (int)destination->format : FORMAT_NONE, mode, path,
                    identity->settings.output, identity->settings.spool, identity->launcher.run,
                    identity->family, family_roster_path(), sites_categories()) < 0
               ? NULL
               : invitation;
}

static const char *take_field(const char *at, char *field, size_t size)
{
    size_t length = strcspn(at, SEPARATOR);

    snprintf(field, size, "%.*s", (int)length, at);
    return at + length + (at[length] != '\0');
}

void invitation_read(const char *at, struct destination *destination, struct identity *identity,
                     char roster[PATH_MAX], char categories[SETTING_TEXT_SIZE])
{
    struct settings *settings = &identity->settings;
    char format[4], mode[4];

    at = take_field(take_field(at, format, sizeof format), mode, sizeof mode);
    *destination =
        (struct destination){(enum trace_format)strtol(format, NULL, 10), *mode == APPENDS,
                             *mode == KEEPS_EXISTING, .file.fd = -1, .start = -1};
    at = take_field(at, destination->path, sizeof destination->path);
    at = take_field(at, settings->output, sizeof settings->output);
    at = take_field(at, settings->spool, sizeof settings->spool);
    at = take_field(at, identity->launcher.run, sizeof identity->launcher.run);
    at = take_field(at, identity->family, sizeof identity->family);
    take_field(take_field(at, roster, PATH_MAX), categories, SETTING_TEXT_SIZE);
}
