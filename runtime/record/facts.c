#include "record/facts.h"

#include "base/files.h"
#include "base/notice.h"
#include "base/secrets.h"
#include "record/arguments.h"
#include "record/spool.h"
#include "record/state.h"
#include "spool/format/file_format.h"
#include "trace/model/model.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    METADATA_SIZE_LIMIT = 64 << 10
};

static const char *const axes[] = {"tp", "cp", "dp", "pp", "ep"};
static int32_t coordinates[COUNT_OF(axes)] = {UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
static char process_name[PROCESS_TEXT_SIZE];
static details_buffer facts, metadata;
static bool records_file_calls;

static void read_command_line(char line[NOTE_TEXT_LIMIT])
{
    static char words[4 * NOTE_TEXT_LIMIT], masked[NOTE_TEXT_LIMIT], quoted[NOTE_TEXT_LIMIT];
    size_t length = 0, size = file_read_text("/proc/self/cmdline", words, sizeof words);
    const char *previous = "";

    /* Half of a secret may not look like one. */
    if (size == sizeof words - 1)
        while (size && words[size - 1])
            size--;
    *line = '\0';
    for (size_t at = 0; at < size && length < NOTE_TEXT_LIMIT; at += strlen(words + at) + 1) {
        secrets_mask(previous, words + at, masked, sizeof masked);
        length += (size_t)snprintf(line + length, NOTE_TEXT_LIMIT - length, "%s%s", at ? " " : "",
                                   shell_quote(masked, quoted, sizeof quoted));
        previous = at && strcmp(masked, SECRET_MASK) != 0 ? words + at : "";
    }
}

static void describe_system(char text[NOTE_TEXT_LIMIT])
{
    static char cpus[1024];
    struct utsname system = {0};

    uname(&system);
    file_read_text("/proc/cpuinfo", cpus, sizeof cpus);
    const char *model = strstr(cpus, "model name");
    model = model && strstr(model, ": ") ? strstr(model, ": ") + 2 : "unknown processor";
    snprintf(text, NOTE_TEXT_LIMIT, "%s %s %s; %.*s; %ld CPUs; %ld MB", system.sysname,
             system.release, system.machine, (int)strcspn(model, "\n"), model,
             sysconf(_SC_NPROCESSORS_ONLN),
             sysconf(_SC_PHYS_PAGES) / 1000 * sysconf(_SC_PAGESIZE) / 1000);
}

static void define_details(enum block_type type, const struct details *details)
{
    if (details)
        spool_define(type, NULL, details->bytes, details->size);
}

static void define_coordinate(size_t axis)
{
    char key[] = "axis0", value[16];

    key[4] = (char)('0' + axis);
    snprintf(value, sizeof value, "%d", coordinates[axis]);
    spool_set_property(key, value);
}

void facts_set(rankweave_arg fact)
{
    struct detail detail;

    if (detail_of_arg(&fact, &detail))
        IGNORE(details_set(&facts, &detail, METADATA_SIZE_LIMIT));
}

void facts_write(void)
{
    define_details(BLOCK_FACTS, details_in(&facts));
}

void facts_add(const rankweave_arg *added, size_t count)
{
    struct session_lock lock = session_lock();

    for (size_t i = 0; i < count; i++)
        facts_set(added[i]);
    if (session_is_recording())
        facts_write();
    session_unlock(lock);
}

void facts_expect_file_calls(void)
{
    records_file_calls = true;
    facts_add((rankweave_arg[]){rankweave_int(RECORDS_IO_FACT, 1)}, 1);
}

void facts_define_all(void)
{
    static char text[NOTE_TEXT_LIMIT];

    facts.count = 0;
    if (!session_identity()->settings.no_command_line) {
        read_command_line(text);
        facts_set(rankweave_string("command_line", text));
    }
    describe_system(text);
    facts_set(rankweave_string("system", text));
    if (records_file_calls)
        facts_set(rankweave_int(RECORDS_IO_FACT, 1));
    facts_write();
    define_details(BLOCK_METADATA, details_in(&metadata));
    if (*process_name)
        spool_set_property("name", process_name);
    for (size_t axis = 0; axis < COUNT_OF(axes); axis++)
        if (coordinates[axis] != UNKNOWN)
            define_coordinate(axis);
}

/* The buffers are leaked, as another thread may have been changing them. */
void facts_reset_in_child(void)
{
    facts = metadata = (details_buffer){0};
    *process_name = '\0';
}

void rankweave_set_process_name(const char *name)
{
    struct session_lock lock = session_lock();

    snprintf(process_name, sizeof process_name, "%.*s", PROCESS_TEXT_SIZE - 1, name ? name : "");
    if (session_is_recording())
        spool_set_property("name", process_name);
    session_unlock(lock);
}

void rankweave_set_metadata(const rankweave_arg *args, size_t count)
{
    struct session_lock lock = session_lock();
    struct detail detail;

    for (size_t i = 0; args && i < count; i++)
        if (detail_of_arg(&args[i], &detail))
            IGNORE(details_set(&metadata, &detail, METADATA_SIZE_LIMIT));
    if (session_is_recording() && spool_has_room(metadata.count))
        define_details(BLOCK_METADATA, details_in(&metadata));
    session_unlock(lock);
}

void rankweave_set_benchmark(const char *name, const char *description, const char *story,
                             const char *tags, int64_t run_index, const char *label)
{
    const rankweave_arg all[] = {
        rankweave_string("benchmark_name", name),
        rankweave_string("benchmark_description", description),
        rankweave_string("benchmark_story", story),
        rankweave_string("benchmark_tags", tags),
        rankweave_int("benchmark_run_index", run_index),
        rankweave_string("benchmark_label", label),
    };
    rankweave_arg given[COUNT_OF(all)];
    size_t count = 0;

    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i].type == RANKWEAVE_TYPE_INT ? all[i].integer >= 0 : all[i].text != NULL)
            given[count++] = all[i];
    rankweave_set_metadata(given, count);
}

int rankweave_set_coordinate(const char *axis, int32_t coordinate)
{
    for (size_t i = 0; axis && i < COUNT_OF(axes); i++) {
        if (strcasecmp(axis, axes[i]) != 0 || coordinate < 0 || coordinate >= RANK_LIMIT)
            continue;
        struct session_lock lock = session_lock();
        coordinates[i] = coordinate;
        if (session_is_recording())
            define_coordinate(i);
        session_unlock(lock);
        return 0;
    }
    return EINVAL;
}
