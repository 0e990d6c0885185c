#include "report/html/html_report.h"

#include "base/notice.h"
#include "trace/output/output.h"

#include <errno.h>
#include <string.h>

struct json_sink {
    struct output *output;
    size_t size;
    char bytes[1 << 15];
};

static void flush(struct json_sink *sink)
{
    output_append_bytes(sink->output, sink->bytes, sink->size);
    sink->size = 0;
}

/* Only a '<' can end a script element or change how it is parsed, and JSON has those only in
 * strings. */
static int put_escaped(const char *text, size_t size, void *context)
{
    static const char less_than[] = "\\u003c";
    struct json_sink *sink = context;

    for (size_t i = 0; i < size; i++) {
        if (sink->size + sizeof less_than > sizeof sink->bytes)
            flush(sink);
        if (text[i] == '<')
            sink->size = (size_t)(stpcpy(sink->bytes + sink->size, less_than) - sink->bytes);
        else
            sink->bytes[sink->size++] = text[i];
    }
    return 0;
}

bool html_report_write(const unsigned char *empty_page, const json_t *report, const char *path)
{
    const char *page = (const char *)empty_page, *place = strstr(page, HTML_REPORT_PLACE);
    const char *rest = place + strlen(HTML_REPORT_PLACE);
    struct output output;
    struct json_sink sink = {.output = &output};

    output_open(
        &output, path,
        (struct output_rules){.waits_for_reader = true, .skips_sync = true, .may_fill_disk = true},
        false);
    output_append_bytes(&output, page, (size_t)(place - page));
    if (json_dump_callback(report, put_escaped, &sink, JSON_COMPACT) != 0 && !output.error)
        output.error = ENOMEM;
    flush(&sink);
    output_append_bytes(&output, rest, strlen(rest));
    output_commit(&output);
    output_close(&output);
    if (output.error)
        notice("cannot write %s: %s", path, strerror(output.error));
    return !output.error;
}
