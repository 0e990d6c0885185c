/* The streaming reader must make the same of random traces as jansson, however they are spelt. */
#include "base/utf8.h"
#include "support/check.h"
#include "support/seeded.h"
#include "trace/formats/json/json_reader.h"
#include "trace/json_text/json_details.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>

enum {
    TRACES = 60,
    DEEPEST = 6
};

static FILE *text;

static void put_space(void)
{
    while (random_below(4) == 0)
        fputc(" \t\r\n"[random_below(4)], text);
}

static void put_token(const char *token)
{
    put_space();
    fputs(token, text);
    put_space();
}

static void put_character(uint32_t code)
{
    static const char escaped[] = "\"\\/\b\f\n\r\t";
    const char *known = code < 0x80 ? strchr(escaped, (int)code) : NULL;
    char bytes[4];

    if (known && random_below(2))
        fprintf(text, "\\%c", "\"\\/bfnrt"[known - escaped]);
    else if (code >= ' ' && code != '"' && code != '\\' && random_below(16))
        fwrite(bytes, 1, (size_t)(utf8_encode(bytes, code) - bytes), text);
    else if (code < 0x10000)
        fprintf(text, random_below(2) ? "\\u%04x" : "\\u%04X", code);
    else
        fprintf(text, "\\u%x\\u%X", 0xd7c0 + (code >> 10), 0xdc00 + (code & 0x3ff));
}

static void put_random_string(void)
{
    static const uint32_t ranges[][2] = {
        {1, 0x80}, {0x80, 0x800}, {0x800, 0xd800}, {0xe000, 0x10000}, {0x10000, 0x110000}};
    /* A few are longer than the reader's window and its sinks. */
    int64_t length = random_below(20000) ? random_below(random_below(4) ? 8 : 50) : 200000;

    fputc('"', text);
    while (length--) {
        const uint32_t *range = ranges[random_below(4) ? 0 : random_below(COUNT_OF(ranges))];

        put_character(range[0] + (uint32_t)random_below(range[1] - range[0]));
    }
    fputc('"', text);
}

static void put_key(const char *key)
{
    put_token("");
    fputc('"', text);
    for (; *key; key++)
        put_character((uint32_t)*key);
    fputc('"', text);
    put_token(":");
}

static int64_t random_integer(void)
{
    uint64_t bits = (uint64_t)random_below(1LL << 32) << 32 | (uint64_t)random_below(1LL << 32);

    return random_below(50) ? (int64_t)bits >> random_below(64)
                            : (random_below(2) ? INT64_MIN : INT64_MAX);
}

static void put_scalar(void)
{
    switch (random_below(6)) {
    case 0:
        fputs((const char *[]){"true", "false", "null", "-0.0", "0e0"}[random_below(5)], text);
        break;
    case 1:
        fprintf(text, random_below(2) ? "%.*e" : "%.*E", (int)random_below(20),
                ldexp((double)random_integer(), (int)random_below(1900) - 1000));
        break;
    case 2:
    case 3:
        fprintf(text, "%" PRId64, random_integer());
        break;
    default:
        put_random_string();
    }
}

static void put_random_key(void)
{
    put_random_string();
    put_token(":");
}

static void put_value(bool is_object)
{
    char closings[DEEPEST];
    size_t depth = 0;

    for (bool is_first = true; is_first || depth;) {
        if (depth && random_below(3) == 0) {
            put_token((char[]){closings[--depth], '\0'});
            is_first = false;
            continue;
        }
        put_token(is_first ? "" : ",");
        if (depth && closings[depth - 1] == '}')
            put_random_key();
        if ((is_first = is_object || (depth < DEEPEST && random_below(4) == 0))) {
            closings[depth] = is_object || random_below(2) ? '}' : ']';
            put_token(closings[depth++] == '}' ? "{" : "[");
        } else {
            put_scalar();
        }
        is_object = false;
    }
}

/* Small enough for a double to hold to the nanosecond. */
static void put_time(void)
{
    int64_t ns = random_below(1LL << 39) >> random_below(39);

    if (random_below(3) == 0)
        fprintf(text, "%" PRId64 "e-3", ns);
    else if (random_below(2))
        fprintf(text, "%" PRId64, ns / 1000);
    else
        fprintf(text, "%" PRId64 ".%03d%s", ns / 1000, (int)(ns % 1000),
                random_below(4) ? "" : "00");
}

static void put_event(void)
{
    static const char *const keys[] = {"ph", "name", "cat",  "pid", "tid",
                                       "ts", "dur",  "args", "tts", "names"};
    size_t first = (size_t)random_below(COUNT_OF(keys));
    size_t step = (size_t[]){1, 3, 7, 9}[random_below(4)];

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        size_t key = (first + i * step) % COUNT_OF(keys);

        put_token(i ? "," : "{");
        put_key(keys[key]);
        if (key == 0)
            fputs("\"X\"", text);
        else if (key <= 2)
            put_random_string();
        else if (key <= 4)
            fprintf(text, "%" PRId64, random_integer());
        else if (key <= 6)
            put_time();
        else
            put_value(key == 7);
    }
    put_token("}");
}

static void put_trace(void)
{
    put_token("{");
    put_key("before");
    put_value(false);
    put_token(",");
    put_key("traceEvents");
    put_token("[");
    for (int64_t left = random_below(random_below(4) ? 10 : 2000); left--;) {
        put_event();
        put_token(left ? "," : "");
    }
    put_token("],");
    put_key("after");
    put_value(false);
    put_token("}");
}

static json_t *members_of(const struct details *details, bool fields)
{
    char *members = malloc(details_json_size(details) + 3);
    char *end = put_details(members, details, fields);

    memcpy(MAX(end, members + 1), "}", sizeof "}");
    *members = '{';
    json_t *object = json_loads(members, 0, NULL);
    free(members);
    return object;
}

static bool rebuild_event(void *trace, struct import_event *event)
{
    json_t *object =
        json_pack("{ss# ss ss sI sI sI sI so}", "ph", &event->phase, 1, "name", event->name, "cat",
                  event->category, "pid", (json_int_t)event->pid.number, "tid",
                  (json_int_t)event->tid.number, "ts", (json_int_t)event->time_ns, "dur",
                  (json_int_t)event->duration_ns, "args", members_of(event->details, false));
    json_t *fields = members_of(event->details, true);

    json_object_update(object, fields);
    json_decref(fields);
    return json_array_append_new(json_object_get(trace, "traceEvents"), object) == 0;
}

static bool rebuild_key(void *trace, const char *key, const char *value, size_t size)
{
    return json_object_set_new(trace, key, json_loadb(value, size, JSON_DECODE_ANY, NULL)) == 0;
}

static void to_nanoseconds(json_t *event, const char *key)
{
    json_object_set_new(
        event, key, json_integer(llround(json_number_value(json_object_get(event, key)) * 1000)));
}

static bool agrees(const char *bytes, size_t size)
{
    json_t *expected = json_loadb(bytes, size, 0, NULL),
           *actual = json_pack("{s[]}", "traceEvents");
    json_t *events = json_object_get(expected, "traceEvents");
    struct json_handler handler = {actual, rebuild_event, .key = rebuild_key};
    struct json_findings findings;

    for (size_t i = 0; i < json_array_size(events); i++) {
        to_nanoseconds(json_array_get(events, i), "ts");
        to_nanoseconds(json_array_get(events, i), "dur");
    }
    bool agreed = CHECK(expected) &&
                  CHECK_EQ(json_read_text(bytes, size, &handler, &findings), JSON_READ) &&
                  CHECK(json_is_flawless(&findings)) && CHECK(json_equal(expected, actual));
    json_decref(expected);
    json_decref(actual);
    return agreed;
}

/* Whatever jansson refuses within an event, we must not pass over in silence. */
static bool notices_damage(char *bytes, size_t size)
{
    char *at = bytes + random_below((int64_t)size), kept = *at;
    struct json_findings findings;
    json_error_t error;

    *at = "\"\\{}[]:,x0.e-\n\xff"[random_below(15)];
    json_t *parsed = json_loadb(bytes, size, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &error);
    bool noticed = parsed || json_error_code(&error) == json_error_null_byte_in_key ||
                   json_read_text(bytes, size, NULL, &findings) != JSON_READ ||
                   !json_is_flawless(&findings);

    json_decref(parsed);
    *at = kept;
    return CHECK(noticed);
}

int main(void)
{
    for (int seed = 0; seed < TRACES; seed++) {
        char *bytes;
        size_t size;

        random_seed((uint64_t)seed);
        text = open_memstream(&bytes, &size);
        put_trace();
        fclose(text);
        bool passed = agrees(bytes, size);

        free(bytes);
        text = open_memstream(&bytes, &size);
        put_event();
        fclose(text);
        size_t start = strspn(bytes, " \t\r\n");
        for (int i = 0; passed && i < 200; i++)
            passed =
                notices_damage(bytes + start, (size_t)(strrchr(bytes, '}') - bytes) + 1 - start);
        if (!passed)
            fprintf(stderr, "with seed %d\n", seed);
        free(bytes);
    }
    return check_result();
}
