/* What the JSON reader makes of ordinary, odd and broken text. */
#include "support/check.h"
#include "trace/formats/json/json_reader.h"
#include "trace/json_text/json_details.h"

#include <inttypes.h>
#include <zlib.h>

#define EVENT(name) "{\"ph\":\"i\",\"name\":\"" name "\",\"ts\":1}"
#define KINETO_EVENT(name) "{\"ph\": \"i\", \"name\": \"" name "\", \"pid\": 0, \"ts\": 1}"
#define SHOWN(name) "i " name " 0/0 1000;"

static char shown[1 << 12];
static struct json_findings findings;

PRINTF_LIKE(1) static void show(const char *format, ...)
{
    size_t length = strlen(shown);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(shown + length, sizeof shown - length, format, arguments);
    va_end(arguments);
}

static void show_id(const char *before, struct import_id id)
{
    if (id.text)
        show("%s'%s'", before, id.text);
    else
        show("%s%" PRId64, before, id.number);
}

static bool show_event(void *context, struct import_event *event)
{
    (void)context;
    show("%c %s", event->phase, event->name ? event->name : "-");
    show_id(" ", event->pid);
    show_id("/", event->tid);
    show(" %" PRId64, event->time_ns);
    if (event->phase == 'X')
        show("+%" PRId64, event->duration_ns);
    if (event->has_id)
        show_id(" id ", event->id);
    show("%s%s%s%.1s", event->binds_to_enclosing ? " enclosing" : "", event->flows_in ? " in" : "",
         event->flows_out ? " out" : "", &event->scope);
    for (int fields = 0; fields < 2; fields++) {
        char *text = malloc(details_json_size(event->details) + 1);

        *put_details(text, event->details, fields) = '\0';
        show("%s%s", fields && *text ? " fields" : "", text);
        free(text);
    }
    show(";");
    return true;
}

static bool show_description(void *context, const char *value, size_t size)
{
    (void)context;
    show("description %s;", value);
    return CHECK_EQ(strlen(value), size);
}

static bool show_key(void *context, const char *key, const char *value, size_t size)
{
    (void)context;
    show("%s=%s;", key, value);
    return CHECK_EQ(strlen(value), size);
}

static const char *read_bytes(const void *text, size_t size)
{
    struct json_handler handler = {NULL, show_event, show_description, .key = show_key};

    *shown = '\0';
    if (json_read_text(text, size, &handler, &findings) != JSON_READ)
        return "no trace";
    if (findings.repaired.count)
        show(" repaired %" PRIu64, findings.repaired.count);
    if (findings.skipped.count)
        show(" skipped %" PRIu64, findings.skipped.count);
    if (findings.cut.reason)
        show(" cut");
    return shown;
}

static const char *read_string(const char *text)
{
    return read_bytes(text, strlen(text));
}

/* Single quotes stand for double ones. */
static const char *read_quoted(const char *text)
{
    char copy[512];

    snprintf(copy, sizeof copy, "%s", text);
    for (char *at = copy; (at = strchr(at, '\''));)
        *at = '"';
    return read_string(copy);
}

static void test_containers(void)
{
    CHECK_STR(read_string("[]"), "");
    CHECK_STR(read_string("[" EVENT("a") ",\r\n"), SHOWN("a"));
    CHECK_STR(read_string("\xef\xbb\xbf[" EVENT("a") ",{}]"), SHOWN("a"));
    CHECK_STR(read_string(EVENT("a") "\n" EVENT("b")), SHOWN("a") SHOWN("b"));
    CHECK_STR(read_string("[" EVENT("a") "][" EVENT("b") "]"), SHOWN("a") SHOWN("b"));
    CHECK_STR(read_quoted("{'a': [1, 2], 'traceEvents': [" EVENT("a") "], 'b': 1.5}"),
              "a=[1,2];" SHOWN("a") "b=1.5;");
    CHECK_STR(read_quoted("{'traceEvents':[" EVENT("a") "]}s': 5}]}"), SHOWN("a") " skipped 1");
    CHECK_STR(read_quoted("{'traceEvents':[" EVENT("a") ","), SHOWN("a") " cut");
    CHECK_STR(read_quoted("{'traceEvents':[],'baseTimeNanoseconds':17"), " cut");
    CHECK_STR(read_quoted("[" EVENT("a") ",{'ph':'X','na"), SHOWN("a") " cut");
    for (const char *const *text = (const char *const[]){"", "{}", "[1,2]", "{'a':1}", "hello",
                                                         "[{'a':1}]", "[section]", NULL};
         *text; text++)
        CHECK_STR(read_quoted(*text), "no trace");
}

static void test_descriptions(void)
{
    CHECK_STR(read_quoted("{'traceEvents':[],'metadata':{'rankweave': {'a': '}'}}}"),
              "description {\"a\":\"}\"};");
    CHECK_STR(read_quoted("{'traceEvents':[],'metadata':{'x':[1,2],'rankweave':{}}}"),
              "description {};metadata={\"x\":[1,2]};");
    CHECK_STR(read_quoted("{'traceEvents':[],'metadata':{'rankweave':{},'x':1}}"),
              "description {};metadata={\"x\":1};");
    CHECK_STR(read_quoted("[{'ph':'M','name':'rankweave_format'},"
                          "{'args':{'a':1},'ph':'M','name':'rankweave'}," EVENT("a") "]"),
              "description {\"a\":1};" SHOWN("a"));
}

static void test_times(void)
{
    CHECK_STR(read_quoted("[{'ph':'X','ts':1712195495505582.001,'dur':'13.7'}]"),
              "X - 0/0 1712195495505582001+13700;");
    CHECK_STR(read_quoted("[{'ph':'X','ts':-1.5e-2,'dur':1E3}]"), "X - 0/0 -15+1000000;");
    CHECK_STR(read_quoted("[{'ph':'i','ts':+05.},{'ph':'X','ts':'5.','dur':'.5'}]"),
              "X - 0/0 5000+500; skipped 1");
    /* The end is 1.2 ns, and not 1 + 1. */
    CHECK_STR(read_quoted("[{'ph':'X','ts':0.0006,'dur':0.0006}]"), "X - 0/0 1+0;");
    CHECK_STR(read_quoted("[{'ph':'X','ts':1,'dur':NaN}]"), "X - 0/0 1000+0; repaired 1");
    CHECK_STR(read_quoted("[{'ph':'i','ts':nan},{'ph':'i','ts':1e30},{'ph':'i'},{'ph':'M'}]"),
              "M - 0/0 0; skipped 3");
}

static void test_fields(void)
{
    CHECK_STR(read_quoted("[{'ph':'B','ts':0,'pid':'12','tid':15514734831341844875}]"),
              "B - 12/'15514734831341844875' 0;");
    CHECK_STR(read_quoted("[{'ph':'B','ts':0,'pid':'','tid':-7.0,'name':5}]"), "B 5 ''/-7 0;");
    CHECK_STR(read_quoted("[{'id':'0x1f','bp':'e','ts':0,'ph':'f'}]"),
              "f - 0/0 0 id 31 enclosing;");
    CHECK_STR(read_quoted("[{'ph':'b','ts':0,'id2':{'local':'x'}}]"), "b - 0/0 0 id 'x';");
    CHECK_STR(read_quoted("[{'ph':'X','ts':0,'dur':0,'bind_id':3,'flow_out':true}]"),
              "X - 0/0 0+0 id 3 out;");
    CHECK_STR(read_quoted("[{'ph':'i','ts':0,'s':'g'}]"), "i - 0/0 0g;");
    CHECK_STR(read_quoted("[{'ph':'O','ts':0,'id':'0x1','tts':4,'dur':2.5}]"),
              "O - 0/0 0 fields,\"tts\":4,\"dur\":2.5,\"id\":\"0x1\";");
    CHECK_STR(read_quoted("[{'ph':'i','ts':0,'args':{'a':[ 1, {'b' : -inf} ],'c':1e999,'d':null,"
                          "'e':true,'f':1.7976931348623157e308}}]"),
              "i - 0/0 0,\"a\":[1,{\"b\":\"-inf\"}],\"c\":\"1e999\",\"d\":null,\"e\":true,"
              "\"f\":1.7976931348623157e308; repaired 1");
}

static void test_repairs(void)
{
    CHECK_STR(read_string("[" EVENT("a\xff\x01") "]"), SHOWN("a\xef\xbf\xbd\x01") " repaired 1");
    CHECK_EQ(findings.repaired.first[0].offset, strlen("[{\"ph\":\"i\",\"name\":\"a"));
    CHECK_STR(read_string("[" KINETO_EVENT("f(\"a\", \"b\")") "," KINETO_EVENT("5\"") "]"),
              SHOWN("f(\"a\", \"b\")") SHOWN("5\"") " repaired 2");
    CHECK_STR(read_string("[" KINETO_EVENT("{\"a\": \"cpu\", \"b\": \"x\"}(12): run") "]"),
              SHOWN("{\"a\": \"cpu\", \"b\": \"x\"}(12): run") " repaired 1");
    CHECK_STR(read_string("[" KINETO_EVENT("C:\\work\\") "]"), SHOWN("C:\\work\\") " repaired 1");
    CHECK_STR(read_string("[" EVENT("a\nb") "]"), SHOWN("a\nb") " repaired 1");
    CHECK_STR(read_string("[" EVENT("\\ud83d\\ude00\\ud83d") "]"),
              SHOWN("\xf0\x9f\x98\x80\xef\xbf\xbd") " repaired 1");
}

static void test_other_faults_are_not_guessed_at(void)
{
    static const char *const faults[] = {"'name':'a'b'", "'cat':'a'b','pid':0",
                                         "'a':word",     "'name':'a','dur':05,'cat':'c','pid':0",
                                         "'a':[1,]",     "'a':1,",
                                         "'name':'cut"};
    char text[256];

    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        snprintf(text, sizeof text, "[{'ph':'i','ts':1,%s},\n" KINETO_EVENT("a") "]", faults[i]);
        CHECK_STR(read_quoted(text), SHOWN("a") " skipped 1");
    }
    CHECK_STR(read_quoted("{'traceName':'a'b','traceEvents':[" EVENT("a") "]}"),
              SHOWN("a") " skipped 1");
}

/* As when a process dies in the middle of an event, and another one appends. */
static void test_only_the_broken_event_is_lost(void)
{
    static const char whole[] = "{'ph':'X','name':'n','ts':12,'args':{'a':[1,{'b':'c'}],'d':'e'}}";
    char text[256];

    for (int length = 1; length < (int)strlen(whole); length++) {
        snprintf(text, sizeof text, "[" EVENT("a") ",\n%.*s\n" EVENT("b") ",\n" EVENT("c") "]",
                 length, whole);
        CHECK_STR(read_quoted(text), SHOWN("a") SHOWN("b") SHOWN("c") " skipped 1");
        snprintf(text, sizeof text, "{'traceEvents':[" EVENT("a") ",%.*s\n],'traceName':1}", length,
                 whole);
        CHECK_STR(read_quoted(text), SHOWN("a") "traceName=1; skipped 1");
    }
}

static void test_limits(void)
{
    char *text = malloc(JSON_VALUE_LIMIT + (2 << 20));
    const struct {
        size_t size;
        const char *fault;
    } cases[] = {{1 << 20, NULL}, {9 << 20, "8 MB"}, {JSON_VALUE_LIMIT + (1 << 20), "64 MB"}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *at = stpcpy(text, "[{\"ph\":\"i\",\"ts\":0,\"args\":{\"a\":\"");

        at = stpcpy((char *)memset(at, 'x', cases[i].size) + cases[i].size, "\"}}," EVENT("a"));
        IGNORE(json_read_text(text, (size_t)(at - text), NULL, &findings));
        CHECK_EQ(findings.events, cases[i].fault ? 1 : 2);
        if (cases[i].fault)
            CHECK_CONTAINS(findings.skipped.first[0].reason, cases[i].fault);
    }
    for (size_t depth = JSON_DEPTH_LIMIT; depth <= JSON_DEPTH_LIMIT + 1; depth++) {
        char *at = stpcpy(text, "[{\"ph\":\"i\",\"ts\":0,\"a\":");

        memset(at, '[', depth);
        at = stpcpy((char *)memset(at + depth, ']', depth) + depth, "}," EVENT("a"));
        read_bytes(text, (size_t)(at - text));
        CHECK_EQ(findings.events, depth > JSON_DEPTH_LIMIT ? 1 : 2);
    }
    free(text);
}

/* If each fault made the reader search to the end, this would take hours. */
static void test_text_full_of_faults(void)
{
    static const char *const cases[][2] = {{"[", "{\"\\a\":\"x\"y},"}, {"{", "\"a\":\"x\"y,"}};
    enum {
        FAULTS = 200000
    };
    char *text = malloc(FAULTS * 16);

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *at = stpcpy(text, cases[i][0]);

        for (int fault = 0; fault < FAULTS; fault++)
            at = stpcpy(at, cases[i][1]);
        IGNORE(json_read_text(text, (size_t)(at - text), NULL, &findings));
        CHECK(findings.skipped.count >= FAULTS - 1);
    }
    free(text);
}

static size_t put_gzip(unsigned char *packed, const char *text)
{
    z_stream stream = {.next_in = (Bytef *)text, .avail_in = (uInt)strlen(text)};

    deflateInit2(&stream, 6, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
    stream.next_out = packed;
    stream.avail_out = 256;
    deflate(&stream, Z_FINISH);
    deflateEnd(&stream);
    return stream.total_out;
}

static void test_gzip(void)
{
    unsigned char packed[1024] = {0};
    size_t first = put_gzip(packed, "[" EVENT("a") ",");
    size_t size = first + put_gzip(packed + first, EVENT("b") "]");

    CHECK_STR(read_bytes(packed, size), SHOWN("a") SHOWN("b"));
    CHECK_STR(read_bytes(packed, size + 100), SHOWN("a") SHOWN("b"));
    for (size_t cut = first + 1; cut < size; cut++)
        CHECK_CONTAINS(read_bytes(packed, cut), " cut");
    packed[size - 6] ^= 1;
    read_bytes(packed, size);
    CHECK_CONTAINS(findings.cut.reason, "damaged");
}

static void test_utf16(void)
{
    static const uint16_t little[] =
        u"\ufeff[{\"ph\":\"i\",\"ts\":1,\"name\":\"\u00e9\U0001f600\"}]";
    uint16_t big[COUNT_OF(little)];

    for (size_t i = 0; i < COUNT_OF(little); i++)
        big[i] = __builtin_bswap16(little[i]);
    CHECK_STR(read_bytes(little, sizeof big - 2), SHOWN("\u00e9\U0001f600"));
    CHECK_STR(read_bytes(big, sizeof big - 2), SHOWN("\u00e9\U0001f600"));
    CHECK_STR(read_bytes(big + 1, sizeof big - 4), "no trace");
    CHECK_STR(read_bytes(big, sizeof big - 1), SHOWN("\u00e9\U0001f600") " cut");
    big[COUNT_OF(big) - 5] = 0; /* half of the pair */
    read_bytes(big, sizeof big - 2);
    CHECK_CONTAINS(findings.cut.reason, "UTF-16");
}

static bool is_all_smileys(void *length, struct import_event *event)
{
    *(size_t *)length = strlen(event->name);
    return CHECK_EQ(strspn(event->name, "\U0001f600"), strlen(event->name));
}

static void test_utf16_pairs_across_reads(void)
{
    static const uint16_t start[] = u"\ufeff [{\"ph\":\"i\",\"ts\":1,\"name\":\"";
    static uint16_t text[12000];

    for (size_t shift = 0; shift < 2; shift++) {
        uint16_t *at = mempcpy(text + shift, start + 1, sizeof start - 4);
        size_t length = 0;

        *text = *start;
        for (int i = 0; i < 5000; i++)
            at = mempcpy(at, u"\U0001f600", 4);
        at = mempcpy(at, u"\"}]", 6);
        CHECK_EQ(json_read_text((char *)text, 2 * (size_t)(at - text),
                                &(struct json_handler){&length, .event = is_all_smileys},
                                &findings),
                 JSON_READ);
        CHECK_EQ(length, 4 * 5000);
    }
}

int main(void)
{
    test_containers();
    test_descriptions();
    test_times();
    test_fields();
    test_repairs();
    test_other_faults_are_not_guessed_at();
    test_only_the_broken_event_is_lost();
    test_limits();
    test_text_full_of_faults();
    test_gzip();
    test_utf16();
    test_utf16_pairs_across_reads();
    return check_result();
}
