#include "record/spool.h"

#include "base/files.h"
#include "base/notice.h"
#include "record/clock.h"
#include "record/facts.h"
#include "record/flight.h"
#include "record/mirror.h"
#include "record/spool_writer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    LEAST_LIMIT = 128 << 10,
    LEAST_FLIGHT_LIMIT = 64 << 20
};

static struct spool_writer writer = {.file.fd = -1, .alive.fd = -1};
static uint64_t limit_bytes, keep_last_bytes;
static int32_t rank;
static bool in_fallback_folder, on_network, stopped, is_child;
static uint64_t recalibration_ticks;
static char fallback_mark[PATH_MAX];

static void stop(const char *cause, const char *remedy)
{
    if (!stopped)
        notice("rank %d stops recording: %s: %s. Later events are counted as dropped; %s",
               MAX(rank, 0), writer.path, cause, remedy);
    stopped = true;
}

static void stop_after_error(void)
{
    stop(errno == EBADF ? "the program closed it" : strerror(errno),
         "--spool DIR puts the spool elsewhere");
}

void spool_define(enum block_type type, const void *head, const void *tail, size_t tail_size)
{
    if (writer.file.fd >= 0 && !spool_writer_append(&writer, type, head, tail, tail_size))
        stop_after_error();
}

/* The counter's rate is measured ever more exactly, each time the process has doubled in age. */
static void recalibrate(void)
{
    struct calibration calibration = clock_calibrate();

    recalibration_ticks = 2 * calibration.last_ticks - calibration.first_ticks;
    spool_define(BLOCK_CALIBRATION, &calibration, NULL, 0);
}

struct properties {
    size_t length;
    char text[3 * PATH_MAX];
};

static void add_property(struct properties *properties, const char *key, const char *value)
{
    size_t room = sizeof properties->text - properties->length;
    int length = snprintf(properties->text + properties->length, room, "%s%c%s", key, 0, value);

    if (length > 0 && (size_t)length < room)
        properties->length += (size_t)length + 1;
}

static void add_number(struct properties *properties, const char *key, int64_t value)
{
    char text[24];

    snprintf(text, sizeof text, "%" PRId64, value);
    add_property(properties, key, text);
}

void spool_set_property(const char *key, const char *value)
{
    static struct properties properties;

    properties.length = 0;
    add_property(&properties, key, value);
    spool_define(BLOCK_PROPERTIES, NULL, properties.text, properties.length);
}

void spool_relate_steady_time(void)
{
    struct steady_time_block block = clock_relate_steady_time();

    spool_define(BLOCK_STEADY_TIME, &block, NULL, 0);
}

void spool_note_time(void)
{
    recalibrate();
    spool_relate_steady_time();
}

static void describe(const struct identity *identity)
{
    static struct properties properties;
    const struct settings *settings = &identity->settings;

    properties.length = 0;
    add_number(&properties, "rank", identity->launcher.rank);
    add_number(&properties, "world_size", identity->launcher.world_size);
    add_number(&properties, "pid", getpid());
    add_number(&properties, "clock_id", (int64_t)(clock_identity() >> 1));
    add_property(&properties, "clock", clock_uses_counter ? "counter" : "monotonic");
    add_property(&properties, "host", identity->host);
    add_property(&properties, "program", facts_program());
    add_property(&properties, "run", identity->launcher.run);
    add_property(&properties, "id", *settings->id ? settings->id : identity->launcher.run);
    add_property(&properties, "layout", settings->layout);
    add_property(&properties, "family", identity->family);
    add_number(&properties, "leads_family", identity->leads_family);
    add_number(&properties, "keep_last", (int64_t)keep_last_bytes);
    add_property(&properties, "rings", mirror_path());
    spool_define(BLOCK_PROPERTIES, NULL, properties.text, properties.length);
}

/* Host and pid keep apart processes whose launcher gives them the same rank, or none. */
bool spool_choose_path(const struct identity *identity, char path[PATH_MAX])
{
    const struct launcher *launcher = &identity->launcher;
    char folder[PATH_MAX];

    if (in_fallback_folder
            ? !path_format(folder, "%s/rankweave-%d.spool/%s", temporary_folder(), (int)getuid(),
                           launcher->run)
            : !settings_spool_folder(&identity->settings, identity->folder, launcher->run, folder))
        return false;
    return path_format(path, "%s/rank-%d.%s.%d" SPOOL_EXTENSION, folder, MAX(launcher->rank, 0),
                       identity->host, (int)getpid());
}

/* A disk with no room for one ring is as good as unwritable. */
static bool create(const struct identity *identity, char path[PATH_MAX])
{
    uint64_t unused;

    if (!spool_choose_path(identity, path) || !spool_writer_create(&writer, path))
        return false;
    uint64_t empty_size = writer.size;
    if (spool_writer_append_ring(&writer, &unused) &&
        ftruncate(writer.file.fd, (off_t)empty_size) == 0) {
        writer.size = empty_size;
        return true;
    }
    int cause = errno;
    spool_writer_delete(&writer, 1);
    errno = cause;
    return false;
}

/* A read-only folder should not bring a line from every rank. */
static bool is_first_on_host_to_fall_back(void)
{
    static char folder[PATH_MAX];

    memcpy(folder, writer.path, sizeof folder);
    path_to_parent(folder);
    int fd = path_format(fallback_mark, "%s/.warned", folder) ? file_create(fallback_mark) : -1;
    if (fd >= 0)
        close(fd);
    else
        fallback_mark[0] = '\0';
    return fd >= 0 || errno != EEXIST;
}

void spool_open(const struct identity *identity)
{
    static char path[PATH_MAX], fallback[PATH_MAX];

    in_fallback_folder = on_network = stopped = false;
    is_child = identity->is_child;
    rank = identity->launcher.rank;
    keep_last_bytes = identity->settings.keep_last_bytes;
    /* A flight recorder must not run into the limit, and any spool needs room for a ring. */
    limit_bytes = MAX(identity->settings.spool_limit_bytes, 3 * keep_last_bytes);
    limit_bytes = MAX(limit_bytes, keep_last_bytes ? LEAST_FLIGHT_LIMIT : LEAST_LIMIT);
    if (!create(identity, path)) {
        int cause = errno;
        in_fallback_folder = true;
        if (!create(identity, fallback)) {
            notice("rank %d records nothing: cannot write %s (%s), nor under %s; name a writable "
                   "folder with --spool DIR",
                   MAX(rank, 0), path, strerror(cause), temporary_folder());
            stopped = true;
            return;
        }
        if (is_first_on_host_to_fall_back())
            notice("cannot write %s (%s); spooling under %s instead. --spool DIR picks another "
                   "folder",
                   path, strerror(cause), temporary_folder());
    }
    /* Such a spool is there before main(), where some programs close all that they inherit. */
    writer.reopens = settings_need_sampler(&identity->settings);
    on_network = spool_writer_is_on_network(&writer);
    if (!on_network)
        spool_writer_mark_alive(&writer);
    if (on_network && !mirror_start(&writer))
        stop(strerror(errno), "it is on a network, which needs a writable $TMPDIR or /dev/shm");
    describe(identity);
    spool_note_time();
}

void spool_identify(const struct identity *identity)
{
    static char path[PATH_MAX];

    rank = identity->launcher.rank;
    /* All ranks have opened their spools by now. */
    if (*fallback_mark)
        unlink(fallback_mark);
    fallback_mark[0] = '\0';
    if (writer.file.fd < 0)
        return;
    /* The name is only for people: if it cannot be changed, the contents still tell the rank. */
    if (spool_choose_path(identity, path) && strcmp(path, writer.path) != 0)
        spool_writer_rename(&writer, path);
    describe(identity);
    recalibrate();
}

bool spool_has_room(size_t size)
{
    return !stopped && writer.size + block_span(size) <= limit_bytes;
}

static bool has_room_for_a_ring(void)
{
    if (!spool_has_room(sizeof(struct ring)))
        stop("it has reached its size limit", "--spool-limit SIZE raises the limit");
    return !stopped;
}

struct ring *spool_new_ring(void)
{
    struct ring *ring = NULL;
    uint64_t offset;

    if (!has_room_for_a_ring())
        return NULL;
    if (spool_writer_append_ring(&writer, &offset))
        ring = on_network ? mirror_new_ring(offset) : spool_writer_map_ring(&writer, offset);
    if (!ring)
        stop_after_error();
    return ring;
}

static void warn_if_deleted(void)
{
    static bool warned;

    /* A child may outlive the gather. */
    if (writer.is_deleted && !warned && !is_child)
        notice("the spool of rank %d was deleted: %s. The gather can still read it, but a crash "
               "would now lose this rank's events",
               MAX(rank, 0), writer.path);
    warned = writer.is_deleted;
}

bool spool_append_events(const struct ring *ring)
{
    if (!has_room_for_a_ring())
        return false;
    if (keep_last_bytes ? !flight_put_events(&writer, ring, keep_last_bytes, !on_network)
                        : !spool_writer_append_events(&writer, ring, limit_bytes)) {
        stop_after_error();
        return false;
    }
    warn_if_deleted();
    if (ring->chunk.last_ticks > recalibration_ticks)
        recalibrate();
    return true;
}

int spool_finish(void)
{
    if (writer.file.fd < 0)
        return -1;
    spool_note_time();
    warn_if_deleted();
    if (on_network)
        mirror_finish();
    spool_set_property("finished", "1");
    return spool_writer_reclaim(&writer) ? writer.file.fd : -1;
}

uint64_t spool_size(void)
{
    return writer.size;
}

const char *spool_path(void)
{
    return writer.file.fd >= 0 ? writer.path : "";
}

int spool_descriptor(void)
{
    return writer.file.fd >= 0 && spool_writer_is_intact(&writer) ? writer.file.fd : -1;
}

int spool_own_folders(const struct identity *identity)
{
    /* A folder that the user named is theirs to remove. */
    return *identity->settings.spool && !in_fallback_folder ? 1 : 2;
}

void spool_delete(const struct identity *identity)
{
    if (*fallback_mark)
        unlink(fallback_mark);
    fallback_mark[0] = '\0';
    if (writer.file.fd >= 0)
        spool_writer_delete(&writer, spool_own_folders(identity));
}

void spool_abandon(bool is_forked_child)
{
    spool_writer_abandon(&writer);
    if (is_forked_child)
        mirror_abandon();
    flight_reset(is_forked_child);
    fallback_mark[0] = '\0';
    writer.size = 0;
    stopped = true;
}
