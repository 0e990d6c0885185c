/* api_misuse OUTPUT: gets every call of the API wrong, and checks that none changes errno. */
#include <rankweave.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void pass_nulls(void)
{
    const rankweave_arg odd[] = {rankweave_string(NULL, NULL), {"typeless", 0, 0, 0, NULL}};

    rankweave_begin(NULL);
    rankweave_begin_named(NULL, NULL);
    rankweave_span_args(NULL, 3);
    rankweave_span_args(odd, 2);
    rankweave_span_text(NULL);
    rankweave_end();
    rankweave_end();
    rankweave_add_slice(NULL, NULL, NULL, rankweave_now_ns(), 0, NULL, 1);
    rankweave_instant(NULL, NULL, odd, 2);
    rankweave_log((rankweave_level)-7, NULL);
    rankweave_counters(NULL, NULL, odd, 2);
    rankweave_frame(NULL);
    rankweave_flow_begin(NULL, UINT64_MAX);
    rankweave_flow_end(NULL, UINT64_MAX);
    rankweave_allocated(NULL, NULL, SIZE_MAX);
    rankweave_lock_obtained(NULL, NULL, (rankweave_lock_mode)9);
    rankweave_lock_released(NULL, NULL);
    rankweave_set_process_name(NULL);
    rankweave_set_thread_name(NULL);
    rankweave_set_metadata(NULL, 1);
    rankweave_set_metadata(odd, 2);
    rankweave_set_benchmark(NULL, NULL, NULL, NULL, -1, NULL);
    rankweave_clock_sync(NULL);
    rankweave_clock_sync_issued(NULL, INT64_MIN);
    rankweave_clock_sync_issued(NULL, INT64_MAX);
    rankweave_clock_snapshot(NULL, INT64_MIN);
}

static void end_what_never_began(void)
{
    rankweave_end();
    rankweave_span_text("in no span");
    rankweave_async_end("never began", NULL, 1, NULL, 0);
    rankweave_lock_released("never held", &errno);
    rankweave_lock_gave_up("never awaited", &errno);
    rankweave_freed("pool", &errno);
}

static void pass_odd_numbers(void)
{
    RANKWEAVE_SPAN("numbers");
    RANKWEAVE_ARGS(rankweave_float("nan", NAN), rankweave_float("low", -INFINITY),
                   rankweave_float("tiny", 5e-324), rankweave_float("large", 1e300),
                   rankweave_float("whole", 1e16), rankweave_int("least", INT64_MIN),
                   rankweave_int("twice", 1), rankweave_int("twice", 2));
    const rankweave_arg series[] = {rankweave_float("nan", NAN), rankweave_string("text", "1"),
                                    rankweave_bool("flag", 7)};
    rankweave_counters("mixed", NULL, series, 3);
    rankweave_counter("no value", INFINITY);
    rankweave_allocated("pool", &errno, 10);
    rankweave_allocated("pool", &errno, 30);
}

static void use_everywhere(const char *text)
{
    rankweave_arg arg = rankweave_string(text, text);

    rankweave_begin(rankweave_site_for(text, text, text, text, 1));
    rankweave_span_args(&arg, 1);
    rankweave_span_text(text);
    rankweave_end();
    rankweave_add_slice(text, text, text, rankweave_now_ns(), rankweave_now_ns() + 10, &arg, 1);
    rankweave_async_begin(text, text, 0, &arg, 1);
    rankweave_async_end(text, text, 0, &arg, 1);
    rankweave_logf(RANKWEAVE_LEVEL_ERROR, "%s", text);
    rankweave_counter(text, 1);
    rankweave_set_process_name(text);
    rankweave_set_thread_name(text);
    rankweave_set_metadata(&arg, 1);
    rankweave_clock_sync(text);
}

/* Each of these bytes takes six in JSON. */
static void pass_too_much(void)
{
    static char huge[5 << 20];
    static char keys[1000][8];
    rankweave_arg args[1000];

    memset(huge, '\1', sizeof huge - 1);
    use_everywhere(huge);
    for (int i = 0; i < 1000; i++) {
        memcpy(keys[i], (char[]){(char)('a' + i / 26 % 26), (char)('a' + i % 26), 0}, 3);
        args[i] = rankweave_string(keys[i], huge);
    }
    for (int round = 0; round < 8; round++) {
        RANKWEAVE_SPAN("too much");
        rankweave_span_args(args, 500);
        rankweave_span_args(args + 500, 500);
        rankweave_instant("too much", NULL, args, 1000);
    }
    rankweave_set_metadata(args, 1000);
}

int main(int argc, char **argv)
{
    errno = EDOM;
    pass_nulls();
    if (argc != 2 || rankweave_enable(argv[1]) != 0)
        return 1;
    end_what_never_began();
    pass_nulls();
    pass_odd_numbers();
    pass_too_much();
    use_everywhere("bad \xff\xc3 \"q\" \\ \n\t\x1b[0m </script> \xe2\x82\xac");
    if (rankweave_set_coordinate(NULL, 0) != EINVAL ||
        rankweave_set_coordinate("xp", 0) != EINVAL ||
        rankweave_set_coordinate("tp", -1) != EINVAL || rankweave_add_events(NULL) != EINVAL)
        return 2;
    RANKWEAVE_BEGIN("open at exit");
    rankweave_async_begin("open at exit", NULL, 5, NULL, 0);
    rankweave_instant("last", NULL, NULL, 0);
    return errno == EDOM ? 0 : 3;
}
