#include "compare/time_limits.h"

#include "compare/difference.h"
#include "compare/figures.h"
#include "query/sentence.h"

#include <string.h>

static const struct limited_time {
    const char *name;
    bool is_part;       /* the parts add up to the elapsed time */
    bool needs_waiting; /* it is wrong where waiting cannot be told from the rest */
} times[LIMITED_TIME_COUNT] = {{"elapsed", false, false}, {"step", false, false},
                               {"busy", false, true},     {"compute", true, true},
                               {"waiting", true, true},   {"transfer", true, true},
                               {"io", true, false}};

const char *time_limits_set(struct time_limits *limits, const char *name, size_t length,
                            double percent)
{
    for (size_t i = 0; i < COUNT_OF(times); i++)
        if (strncmp(name, times[i].name, length) == 0 && !times[i].name[length]) {
            limits->named[i] = (struct time_limit){true, percent};
            return NULL;
        }
    return "after " TIME_LIMIT_PREFIX " use elapsed, compute, waiting, transfer, io, busy or step";
}

bool time_limits_are_given(const struct time_limits *limits)
{
    bool is_given = limits->whole.is_given;

    for (size_t i = 0; i < COUNT_OF(times); i++)
        is_given |= limits->named[i].is_given;
    return is_given;
}

struct check {
    json_t *difference, *breaches;
    const struct run_summary *sides;
    double noise_ns;
};

/* Whether the time grew by more than this percentage of `base_ns`. */
static bool grows_beyond(const struct check *check, const json_t *time, double percent,
                         double base_ns)
{
    double change_ns = number_at(time, "change_ns");

    return change_ns > check->noise_ns && 100 * change_ns > percent * base_ns;
}

static void mark(json_t *time, bool is_over)
{
    /* The key is there, so this needs no memory. */
    json_object_set_new(time, "over_limit", json_boolean(is_over));
}

static bool keeps_limit(struct check *check, json_t *time, double percent)
{
    bool is_over = grows_beyond(check, time, percent, number_at(time, "a_ns"));
    char rise[48] = "";

    mark(time, is_over);
    if (has_value(time, "change_percent"))
        snprintf(rise, sizeof rise, " by %.1f%%,", number_at(time, "change_percent"));
    if (is_over)
        check->breaches = with_item(
            check->breaches,
            sentence_of("the %s time rose%s from %s to %s; the limit is %g%%",
                        text_at(time, "name"), rise, time_text(number_at(time, "a_ns")).text,
                        time_text(number_at(time, "b_ns")).text, percent));
    return !is_over;
}

static void give_up(struct check *check, const char *subject)
{
    int side = summary_is_whole(&check->sides[0]);

    check->breaches = with_item(
        check->breaches,
        summary_is_whole(&check->sides[side])
            ? sentence_of("--max-increase cannot be checked, since the %s time was not measured",
                          subject)
            : sentence_of("--max-increase cannot be checked, since side %c %s", 'A' + side,
                          text_at(check->sides[side].run, "incomplete")));
}

/* Time that moves between the parts harms nobody. So a part is over the limit only if the whole is,
 * and if its growth alone would have put it there. */
static void check_whole(struct check *check, const struct time_limits *limits)
{
    const char *name = text_at(check->difference, "decided_by");
    json_t *whole = difference_time(check->difference, name);

    if (!whole) {
        give_up(check, "busy");
        return;
    }
    for (size_t i = 0; i < COUNT_OF(times); i++)
        if (limits->named[i].is_given && strcmp(times[i].name, name) == 0)
            return;
    bool is_kept = keeps_limit(check, whole, limits->whole.percent);

    for (size_t i = 0; strcmp(name, "step") != 0 && i < COUNT_OF(times); i++) {
        json_t *part = difference_time(check->difference, times[i].name);

        if (times[i].is_part && has_value(part, "change_ns"))
            mark(part, !is_kept && grows_beyond(check, part, limits->whole.percent,
                                                number_at(whole, "a_ns")));
    }
}

static void check_named(struct check *check, const struct limited_time *limited, double percent)
{
    json_t *time = difference_time(check->difference, limited->name);
    bool is_known = has_value(time, "change_ns");

    for (int side = 0; side < 2; side++)
        is_known &= (summary_is_whole(&check->sides[side]) || strcmp(limited->name, "step") == 0) &&
                    (check->sides[side].knows_waiting || !limited->needs_waiting);
    if (is_known)
        keeps_limit(check, time, percent);
    else
        give_up(check, limited->name);
}

json_t *with_time_breaches(json_t *list, const struct time_limits *limits, int64_t noise_ns,
                           json_t *difference, const struct run_summary sides[2])
{
    struct check check = {difference, list, sides, (double)noise_ns};

    if (limits->whole.is_given)
        check_whole(&check, limits);
    for (size_t i = 0; i < COUNT_OF(times); i++)
        if (limits->named[i].is_given)
            check_named(&check, &times[i], limits->named[i].percent);
    return check.breaches;
}
