/* The report's part on files: time and bandwidth by file and by rank, and what was not seen. */
#include "report/io_report.h"

#include "analysis/unseen_io.h"
#include "query/file_use.h"
#include "report/report_lines.h"
#include "trace/json_text/json_values.h"

#include <stdio.h>
#include <string.h>

enum {
    FILES_LISTED = 100,
    FILES_SHOWN = 3,
    PATH_SHOWN = 60,
    NEGLIGIBLE_PART = 200 /* of the run: less than this on every rank is not worth a line */
};

#define MOSTLY 0.5

struct file {
    const char *path;
    struct file_use use;
};

struct survey {
    struct string_table paths;
    ARRAY(struct file) files; /* by the numbers of their paths */
    struct period period;
    struct file_use of_rank;
    int32_t rank;
    bool out_of_memory;
};

static bool count_call(void *context, const struct item *item)
{
    struct survey *survey = context;

    if (!item_is_call_on_file(item) || item->start_ns >= survey->period.to_ns ||
        item->start_ns + item->duration_ns < survey->period.from_ns)
        return true;
    const struct string_entry *path = string_table_add(&survey->paths, 0, item_path(item));

    if (!path || !ARRAY_EXTEND(survey->files, (size_t)path->number + 1)) {
        survey->out_of_memory = true;
        return false;
    }
    survey->files.items[path->number].path = path->text;
    file_use_add_call(&survey->files.items[path->number].use, survey->rank, item);
    file_use_add_call(&survey->of_rank, survey->rank, item);
    return true;
}

static bool has_calls_on_files(const struct process *process)
{
    for (size_t i = 0; i < process->sites.count; i++)
        if (kind_is_on_file(process->sites.items[i].meaning.kind))
            return true;
    return false;
}

static void survey_rank(struct survey *survey, const struct run_rank *rank)
{
    const struct filter filter = {0};
    struct walk walk = {0};

    survey->rank = rank->process->rank;
    survey->of_rank = (struct file_use){0};
    if (has_calls_on_files(rank->process) &&
        !(walk_start(&walk, rank, &filter) && walk_through(&walk, ROLE_ZONE, count_call, survey)))
        survey->out_of_memory = true;
    walk_free(&walk);
}

static json_t *with_use(json_t *row, const struct file_use *use)
{
    const struct {
        const char *key;
        int64_t value;
    } fields[] = {{"total_ns", use->total_ns},
                  {"read_bytes", use->read_bytes},
                  {"written_bytes", use->written_bytes},
                  {"reads", use->reads},
                  {"writes", use->writes},
                  {"opens", use->opens},
                  {"read_ns", use->read_ns},
                  {"write_ns", use->write_ns},
                  {"other_ns", use->other_ns}};

    for (size_t i = 0; i < COUNT_OF(fields); i++)
        row = with_field(row, fields[i].key, json_integer(MAX(fields[i].value, 0)));
    return with_field(row, "bytes_per_s", known_or_null(file_use_bytes_per_s(use)));
}

static json_t *with_slowest(json_t *row, const struct file_use *use)
{
    row = with_field(row, "slowest_rank", known_or_null(use->ranks ? use->slowest_rank : UNKNOWN));
    return with_field(row, "max_rank_ns", json_integer(use->max_rank_ns));
}

static int compare_files(const void *left, const void *right)
{
    const struct file *a = left, *b = right;

    return COMPARE(b->use.total_ns, a->use.total_ns) ?: strcmp(a->path, b->path);
}

static json_t *table_of_files(struct survey *survey)
{
    json_t *table = survey->out_of_memory ? NULL : json_array();

    if (table && survey->files.count)
        qsort(survey->files.items, survey->files.count, sizeof(struct file), compare_files);
    for (size_t i = 0; table && i < MIN(survey->files.count, FILES_LISTED); i++) {
        const struct file *file = &survey->files.items[i];
        json_t *row =
            json_pack("{so sI}", "file", *file->path ? any_string(file->path) : json_null(),
                      "ranks", (json_int_t)file->use.ranks);

        table = with_item(table, with_slowest(with_use(row, &file->use), &file->use));
    }
    return table;
}

static bool records_io(const struct blame *blame)
{
    for (size_t i = 0; i < blame->rank_count; i++)
        if (!blame->identities[i].records_io)
            return false;
    return true;
}

/* Where that time could be I/O, the verdict says so itself. */
static json_t *note_on_blocking(struct unseen_io unseen, bool is_recorded)
{
    char text[ERROR_SIZE], reason[256] = "'run --io' would show whether it is I/O";

    if (unseen.blocked_share < MOSTLY || unseen.may_bound_run)
        return json_null();
    if (is_recorded)
        snprintf(reason, sizeof reason, "It is sleep, other waiting, or I/O such as mmap's");
    else if (unseen.bytes != UNKNOWN)
        snprintf(reason, sizeof reason,
                 "They read and wrote %s, so most is likely sleep or other waiting; 'run --io' "
                 "would show any I/O",
                 byte_size((uint64_t)unseen.bytes).text);
    snprintf(text, sizeof text,
             "%.0f%% of the time, ranks are blocked outside any recorded call, which counts as "
             "computing. %s",
             100 * unseen.blocked_share, reason);
    return any_string(text);
}

json_t *with_io(json_t *report, const struct run *run, const struct analysis *analysis)
{
    const struct blame *blame = &analysis->blame;
    struct unseen_io unseen = unseen_io_of(analysis);
    struct survey survey = {.period = blame->elapsed_ns ? blame_period(blame)
                                                        : (struct period){INT64_MIN, INT64_MAX}};
    struct file_use all = {0};
    json_t *ranks = json_array();

    for (size_t i = 0; i < run->ranks.count && !survey.out_of_memory; i++) {
        survey_rank(&survey, &run->ranks.items[i]);
        if (!survey.of_rank.ranks)
            continue;
        all.slowest_rank = all.ranks ? all.slowest_rank : survey.rank;
        file_use_add(&all, &survey.of_rank);
        ranks = with_item(ranks, with_use(json_pack("{si ss}", "rank", survey.rank, "label",
                                                    run->ranks.items[i].label_text),
                                          &survey.of_rank));
    }
    json_t *io =
        json_pack("{sb sI so so}", "has_posix", records_io(blame), "file_count",
                  (json_int_t)survey.files.count, "unseen_bytes", known_or_null(unseen.bytes),
                  "note", note_on_blocking(unseen, records_io(blame)));

    io = with_slowest(with_use(io, &all), &all);
    io = with_field(with_field(io, "files", table_of_files(&survey)), "ranks", ranks);
    string_table_free(&survey.paths);
    ARRAY_FREE(survey.files);
    return with_field(report, "io", io);
}

static struct text say_bytes(const json_t *use)
{
    static const char *const parts[][2] = {
        {"read_bytes", " read"}, {"written_bytes", " written"}, {"bytes_per_s", "/s"}};
    struct text said = {"no data"};
    size_t length = 0;

    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        int64_t bytes = integer_at(use, parts[i][0]);

        if (bytes > 0)
            length +=
                (size_t)snprintf(said.text + length, sizeof said.text - length, "%s%.20s%s",
                                 length ? ", " : "", byte_size((uint64_t)bytes).text, parts[i][1]);
    }
    return said;
}

/* The end of a path tells most. */
static void print_file(const json_t *file, int64_t all_ns)
{
    const char *path =
        *text_at(file, "file") ? text_at(file, "file") : "(not opened, or not named)";
    const char *shown = path + (strlen(path) > PATH_SHOWN ? strlen(path) - PATH_SHOWN : 0);
    int64_t ranks = integer_at(file, "ranks");
    char who[32];

    while ((*shown & 0xc0) == 0x80)
        shown++;
    snprintf(who, sizeof who, ranks > 1 ? "%lld ranks" : "rank %lld",
             (long long)(ranks > 1 ? ranks : integer_at(file, "slowest_rank")));
    print_wrapped("", "%3.0f%% %s%s (%s; %s)", percent(integer_at(file, "total_ns"), all_ns),
                  shown > path ? "..." : "", shown, who, say_bytes(file).text);
}

static void print_extreme_ranks(const json_t *ranks)
{
    const json_t *most = json_array_get(ranks, 0), *least = most, *rank;

    for (size_t i = 1; (rank = json_array_get(ranks, i)); i++) {
        if (integer_at(rank, "total_ns") > integer_at(most, "total_ns"))
            most = rank;
        if (integer_at(rank, "total_ns") < integer_at(least, "total_ns"))
            least = rank;
    }
    print_wrapped(
        "I/O by rank", "%s rank %lld, %s (%s)", json_array_size(ranks) > 1 ? "most on" : "only on",
        (long long)integer_at(most, "rank"), time_at(most, "total_ns").text, say_bytes(most).text);
    if (least != most)
        print_wrapped("", "least on rank %lld, %s (%s)", (long long)integer_at(least, "rank"),
                      time_at(least, "total_ns").text, say_bytes(least).text);
}

void io_print(const json_t *report)
{
    const json_t *io = json_object_get(report, "io"), *file;
    int64_t all_ns = integer_at(io, "total_ns");

    if (integer_at(io, "max_rank_ns") > integer_at(report, "elapsed_ns") / NEGLIGIBLE_PART) {
        print_wrapped("files", "%s, %s%s",
                      counted((uint64_t)integer_at(io, "file_count"), "file").text,
                      say_bytes(io).text,
                      json_is_true(json_object_get(io, "has_posix")) ? "" : "; MPI-IO only");
        for (size_t i = 0;
             i < FILES_SHOWN && (file = json_array_get(json_object_get(io, "files"), i)); i++)
            if (integer_at(file, "total_ns") > all_ns / NEGLIGIBLE_PART)
                print_file(file, all_ns);
        print_extreme_ranks(json_object_get(io, "ranks"));
    } else if (json_is_true(json_object_get(io, "has_posix"))) {
        print_wrapped("files", "no rank spends as much as 0.5%% of the run in calls on files");
    }
    print_wrapped("not seen", "%s", text_at(io, "note"));
}
