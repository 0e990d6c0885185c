#include "record/spool.h"

#include "base/files.h"
#include "base/notice.h"
#include "clock/clock.h"
#include "record/allowance.h"
#include "record/family.h"
#include "record/flight.h"
#include "record/mirror.h"
#include "record/read_back.h"
#include "record/spool_writer.h"
#include "record/waypoints.h"
#include "trace/model/model.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    /* Events leave this much of the allowance for the names in the threads' last rings, and those
     * leave as much again for the blocks that close the spool. */
    RESERVE = 8 << 10,
    FIRST_SIZE = sizeof(struct ring) + 3 * RESERVE,
    PRIVATE_FOLDER_ATTEMPTS = 100
};

static struct spool_writer writer = {.file.fd = -1, .alive.fd = -1};
static bool tells_of_overwriting, has_failed_to_read_back;
static int32_t rank;
static bool on_network, stopped, is_closing, is_child, has_recording_ancestor;
static uint64_t recalibration_ticks;
/* Under $TMPDIR, for a spool that has no other place. "" while it has. */
static char private_folder[PATH_MAX];
static char fallback_mark[PATH_MAX];
static char program[PROCESS_TEXT_SIZE];

static void stop(const char *cause, const char *remedy)
{
    if (!stopped && allowance_note_refusal(true))
        notice("rank %d stops recording: %s: %s. Later events are counted as dropped; %s",
               MAX(rank, 0), writer.path, cause, remedy);
    stopped = true;
}

static const char *cause_of(int error)
{
    return error == OVER_LIMIT   ? "the rank has reached its size limit"
           : error == OVER_SHARE ? "the rank has its share of the disk's free space"
           : error == EBADF      ? "the program closed it"
                                 : strerror(error);
}

static const char *remedy_for(int error)
{
    return error == OVER_LIMIT   ? "--spool-limit SIZE raises the limit"
           : error == OVER_SHARE ? "use --spool DIR for another disk, or --spool-share PERCENT"
                                 : "--spool DIR puts the spool elsewhere";
}

static void stop_after_error(void)
{
    stop(cause_of(errno), remedy_for(errno));
}

/* Once stopped, the spool asks for no more. */
static bool has_room(size_t payload_size, uint64_t reserve)
{
    uint64_t size = writer.size + block_span(payload_size) + reserve;

    return stopped ? size <= allowance_granted() : allowance_covers(size);
}

bool spool_define(enum block_type type, const void *head, const void *tail, size_t tail_size)
{
    if (writer.file.fd < 0)
        return false;
    if (has_room(block_head_size(type) + tail_size, is_closing ? 0 : RESERVE) &&
        spool_writer_append(&writer, type, head, tail, tail_size))
        return true;
    stop_after_error();
    return false;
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

bool spool_set_property(const char *key, const char *value)
{
    static struct properties properties;

    properties.length = 0;
    add_property(&properties, key, value);
    return spool_define(BLOCK_PROPERTIES, NULL, properties.text, properties.length);
}

const char *spool_program(void)
{
    return *program ? program : program_invocation_short_name;
}

void spool_set_program(const char *name)
{
    snprintf(program, sizeof program, "%.*s", PROCESS_TEXT_SIZE - 1, name ? name : "");
    if (session_is_recording())
        spool_set_property("program", program);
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
    add_property(&properties, "program", spool_program());
    add_property(&properties, "run", identity->launcher.run);
    add_property(&properties, "id", *settings->id ? settings->id : identity->launcher.run);
    add_property(&properties, "layout", settings->layout);
    add_property(&properties, "family", identity->family);
    add_number(&properties, "leads_family", identity->leads_family);
    add_number(&properties, "keep_last", tells_of_overwriting);
    add_property(&properties, "rings", mirror_path());
    spool_define(BLOCK_PROPERTIES, NULL, properties.text, properties.length);
}

/* Host and pid keep apart processes whose launcher gives them the same rank, or none. */
bool spool_choose_path(const struct identity *identity, char path[PATH_MAX])
{
    const struct launcher *launcher = &identity->launcher;
    char folder[PATH_MAX];

    if (*private_folder
            ? !path_format(folder, "%s/%s", private_folder, launcher->run)
            : !settings_spool_folder(&identity->settings, identity->folder, launcher->run, folder))
        return false;
    return path_format(path, "%s/rank-%d.%s.%d" SPOOL_EXTENSION, folder, MAX(launcher->rank, 0),
                       identity->host, (int)getpid());
}

static bool name_private_folder(int number)
{
    char suffix[16] = "";

    if (number > 1)
        snprintf(suffix, sizeof suffix, "-%d", number);
    return path_format(private_folder, "%s/rankweave-%d%s.spool", temporary_folder(),
                       (int)geteuid(), suffix);
}

/* Anyone can take a name in $TMPDIR before we do. */
static bool find_private_folder(void)
{
    for (int number = 1; number <= PRIVATE_FOLDER_ATTEMPTS && name_private_folder(number);
         number++) {
        if (folder_make_private(private_folder))
            return true;
        if (errno != EEXIST)
            break;
    }
    *private_folder = '\0';
    return false;
}

/* A disk with no room for one ring is as good as unwritable. */
static bool claim_room(const struct identity *identity)
{
    uint64_t unused, empty_size = writer.size;

    on_network = spool_writer_is_on_network(&writer);
    allowance_start(identity, &writer, on_network);
    if (!allowance_disk_could_hold(FIRST_SIZE)) {
        errno = ENOSPC;
        return false;
    }
    if (!allowance_covers(FIRST_SIZE) || !spool_writer_append_ring(&writer, &unused) ||
        ftruncate(writer.file.fd, (off_t)empty_size) != 0)
        return false;
    writer.size = empty_size;
    return true;
}

/* The spool holds all that the trace will. */
static bool replaces_private_trace(const struct identity *identity)
{
    static char path[PATH_MAX];
    struct stat status;

    return *identity->settings.output &&
           settings_output_path(&identity->settings, identity->folder, "", path) &&
           stat(path, &status) == 0 && S_ISREG(status.st_mode) && !(status.st_mode & S_IROTH);
}

static bool create(const struct identity *identity, bool is_new_family, char path[PATH_MAX])
{
    static char folder[PATH_MAX];

    if (!spool_choose_path(identity, path) ||
        !spool_writer_create(&writer, path, *private_folder || replaces_private_trace(identity)))
        return false;
    memcpy(folder, path, sizeof folder);
    path_to_parent(folder);
    if (is_new_family)
        family_locate_in(folder, identity);
    /* Another process may have removed the private folder, still empty, just before. */
    if ((!*private_folder || folder_make_private(private_folder)) && claim_room(identity))
        return true;
    int cause = errno;
    allowance_shrink(0);
    spool_writer_delete(&writer, spool_own_folders(identity));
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

/* A trace that goes to a descriptor has no folder to spool in. */
static bool has_place(const struct identity *identity)
{
    return identity->is_hosted || *identity->settings.output || *identity->settings.spool;
}

static bool joins_ancestor_here(const struct identity *identity)
{
    static char path[PATH_MAX];

    if (!spool_choose_path(identity, path) || !family_has_recording_ancestor(path))
        return false;
    path_to_parent(path);
    family_locate_in(path, identity);
    return true;
}

/* A child that has run exec() has forgotten its parent's roster, and only one of the two may have
 * had to spool under $TMPDIR. */
static bool joins_ancestor(const struct identity *identity)
{
    *private_folder = '\0';
    if (joins_ancestor_here(identity))
        return true;
    for (int number = 1; name_private_folder(number) && access(private_folder, F_OK) == 0; number++)
        if (folder_make_private(private_folder) && joins_ancestor_here(identity))
            return true;
    return false;
}

static bool create_somewhere(const struct identity *identity, bool is_new_family)
{
    static char path[PATH_MAX], fallback[PATH_MAX];
    bool is_private = !has_place(identity) || (!is_new_family && *private_folder);
    int cause = 0;

    *private_folder = *path = '\0';
    if (!is_private && create(identity, is_new_family, path))
        return true;
    if (!is_private && ((cause = errno) == OVER_LIMIT || cause == OVER_SHARE))
        return false;
    if (!find_private_folder() || !create(identity, is_new_family, fallback)) {
        errno = cause ?: errno;
        return false;
    }
    if (cause && is_first_on_host_to_fall_back())
        notice("cannot write %s (%s); spooling under %s instead. --spool DIR picks another folder",
               path, strerror(cause), temporary_folder());
    return true;
}

static void explain_lack(const struct identity *identity)
{
    int cause = errno;
    bool is_refused = cause == OVER_LIMIT || cause == OVER_SHARE;

    if (allowance_note_refusal(false))
        notice("%srank %d records nothing: %s%s; %s", identity->leads_family ? "" : "a process of ",
               MAX(rank, 0),
               is_refused ? "" : "its spool cannot be written, nor one under $TMPDIR: ",
               cause_of(cause), remedy_for(cause));
    errno = is_refused ? ENOSPC : cause;
}

void spool_open(const struct identity *identity, bool is_new_family)
{
    on_network = stopped = is_closing = has_failed_to_read_back = false;
    is_child = identity->is_child;
    rank = identity->launcher.rank;
    tells_of_overwriting = identity->settings.keep_last_bytes;
    if (is_new_family)
        family_locate("");
    has_recording_ancestor =
        !identity->leads_family && (!is_new_family || joins_ancestor(identity));
    allowance_start(identity, &writer, false);
    if (!create_somewhere(identity, is_new_family && !has_recording_ancestor)) {
        explain_lack(identity);
        stopped = true;
        return;
    }
    flight_start(&writer, identity->settings.keep_last_bytes, !on_network);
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
        IGNORE(spool_writer_rename(&writer, path));
    describe(identity);
    recalibrate();
}

bool spool_has_room(size_t size)
{
    return !stopped && has_room(size, 2 * RESERVE);
}

static bool has_room_for_a_ring(void)
{
    if (!spool_has_room(sizeof(struct ring)))
        stop_after_error();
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
    if (stopped)
        return false;
    if (!tells_of_overwriting && flight_may_overwrite())
        tells_of_overwriting = spool_set_property("keep_last", "1");
    if (stopped || !flight_put_events(ring, 2 * RESERVE)) {
        stop_after_error();
        return false;
    }
    warn_if_deleted();
    if (ring->chunk.last_ticks > recalibration_ticks)
        recalibrate();
    return true;
}

bool spool_wants_pauses(void)
{
    return !stopped && read_back_wants_pauses(flight_capacity());
}

/* A failure shows again when a chunk has to be overwritten, and until then nothing is lost. */
void spool_pause(bool is_good_moment)
{
    if (spool_wants_pauses() && !has_failed_to_read_back)
        has_failed_to_read_back = !read_back_briefly(&writer, flight_capacity(), is_good_moment);
}

struct spool_traffic spool_traffic(void)
{
    return (struct spool_traffic){read_back_bytes_read(), writer.bytes_written,
                                  waypoints_checkpoint_ticks()};
}

bool spool_begin_closing(const struct identity *identity)
{
    is_closing = true;
    if (stopped)
        describe(identity);
    return stopped;
}

int spool_finish(void)
{
    if (writer.file.fd < 0)
        return -1;
    spool_note_time();
    warn_if_deleted();
    if (on_network && !mirror_finish())
        stop_after_error();
    spool_set_property("finished", "1");
    allowance_shrink(writer.size);
    return spool_descriptor();
}

uint64_t spool_size(void)
{
    return writer.size;
}

const char *spool_path(void)
{
    return writer.file.fd >= 0 ? writer.path : "";
}

bool spool_has_recording_ancestor(void)
{
    return has_recording_ancestor || family_has_recording_ancestor(spool_path());
}

int spool_descriptor(void)
{
    return writer.file.fd >= 0 && spool_writer_is_intact(&writer) ? writer.file.fd : -1;
}

int spool_own_folders(const struct identity *identity)
{
    /* A folder that the user named is theirs to remove. */
    return *identity->settings.spool && !*private_folder ? 1 : 2;
}

void spool_delete(const struct identity *identity)
{
    if (*fallback_mark)
        unlink(fallback_mark);
    fallback_mark[0] = '\0';
    if (writer.file.fd < 0)
        return;
    allowance_shrink(0);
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
