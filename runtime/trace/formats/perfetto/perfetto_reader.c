#include "trace/formats/perfetto/perfetto_reader.h"

#include "base/wording.h"
#include "trace/formats/perfetto/frame.h"
#include "trace/formats/perfetto/protobuf.h"
#include "trace/formats/perfetto/schema.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static bool is_text(struct bytes bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        if (bytes.at[i] < ' ' && (!bytes.at[i] || !strchr("\t\r\n", bytes.at[i])))
            return false;
    return true;
}

/* The format has no magic number, and a packet's tag is a newline, with which a text may start. */
bool perfetto_is_trace(const void *start, size_t size)
{
    struct bytes rest = {start, MIN(size, (size_t)PERFETTO_PROBE_SIZE)};
    struct field packet, field;

    if (size >= FRAME_HEAD_SIZE && is_frame_head(start))
        return true;
    if (!size || is_text(rest))
        return false;
    while (take_field(&rest, &packet)) {
        if (packet.number != TRACE_PACKET || packet.type != WIRE_BYTES)
            return false;
        while (take_field(&packet.content, &field))
            continue;
        if (packet.content.size)
            return false;
    }
    /* The last one may reach past what we see. */
    return !rest.size || *rest.at == (TRACE_PACKET << 3 | WIRE_BYTES);
}

struct takers {
    struct import *import;
    const struct json_handler *keys;
};

static bool add_event(void *takers, struct import_event *event)
{
    return import_add(((struct takers *)takers)->import, event);
}

static bool add_description(void *takers, const char *value, size_t size)
{
    return import_describe(((struct takers *)takers)->import, value, size);
}

static bool add_key(void *takers, const char *key, const char *value, size_t size)
{
    const struct json_handler *keys = ((struct takers *)takers)->keys;

    return !keys || keys->key(keys->context, key, value, size);
}

static void report_omissions(const struct perfetto_findings *findings, const char *path)
{
    static const char *const names[OMISSION_COUNT] = {
        [OMITS_FTRACE] = "of the kernel's ftrace events, such as scheduling",
        [OMITS_SAMPLES] = "of samples",
        [OMITS_OTHER_PACKETS] = "with other data than track events, or in zstd compression",
        [OMITS_STACKS] = "call stacks",
        [OMITS_INSTRUCTIONS] = "instruction counts",
        [OMITS_ARROWS] = "arrows that are bound to async slices or instants",
        [OMITS_TYPED_ARGUMENTS] = "arguments that need their producer's schema"};

    for (enum omission kind = 0; kind < OMISSION_COUNT; kind++) {
        uint64_t count = findings->omitted[kind];

        if (count && kind <= OMITS_OTHER_PACKETS)
            notice("%s: left out %s %s", path, counted(count, "packet").text, names[kind]);
        else if (count)
            notice("%s: left out %s, in %s", path, names[kind], counted(count, "event").text);
    }
}

static void report(const struct perfetto_findings *findings, const char *path,
                   struct import *import)
{
    for (uint64_t i = 0; i < findings->damaged; i++)
        import_note_damage(import, findings->damage_offset);
    if (findings->damaged)
        notice("%s: left out %s, the first at byte %" PRIu64, path,
               counted(findings->damaged, "damaged part").text, findings->damage_offset);
    if (findings->cut) {
        import_note_damage(import, findings->cut_offset);
        notice("%s is cut short at byte %" PRIu64 ": %s; what comes before is kept", path,
               findings->cut_offset, findings->cut);
    }
    report_omissions(findings, path);
}

bool perfetto_read(int fd, const char *path, struct import *import, const struct json_handler *keys,
                   char error[ERROR_SIZE])
{
    struct json_handler handler = {&(struct takers){import, keys}, add_event, add_description,
                                   .key = add_key};
    struct perfetto_findings findings;

    import_take_as_file(import);
    lseek(fd, 0, SEEK_SET);
    enum json_outcome outcome = perfetto_scan(fd, &handler, &findings);

    if (outcome == JSON_FAILED) {
        snprintf(error, ERROR_SIZE, "cannot read %s: %s", path, strerror(errno));
        return false;
    }
    if (findings.newer_version) {
        snprintf(error, ERROR_SIZE, "%s needs a newer rankweave: its format is version %" PRIu64,
                 path, findings.newer_version);
        return false;
    }
    if (outcome == JSON_NO_TRACE) {
        snprintf(error, ERROR_SIZE, "%s is no Perfetto trace: it has no whole packet", path);
        return false;
    }
    report(&findings, path, import);
    if (!findings.events)
        snprintf(error, ERROR_SIZE, "%s has no track event that can be read", path);
    return findings.events;
}
