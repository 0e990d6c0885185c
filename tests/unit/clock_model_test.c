#include "trace/clocks/clock_model.h"

#include "base/compiler.h"
#include "support/check.h"
#include "support/seeded.h"

#include <math.h>

#define US INT64_C(1000)
#define MS (1000 * US)
#define SECOND (1000 * MS)

enum {
    MARKERS = 61
};

static const int64_t start_ns = 5000 * SECOND, run_ns = 30 * SECOND;
static double drift, wander_ns;

static int64_t true_offset(int64_t local_ns)
{
    double since_ns = (double)(local_ns - start_ns);

    return -3000 * SECOND + (int64_t)(drift * since_ns + wander_ns * sin(since_ns / 3e9));
}

static struct marker marker_at(int64_t since_ns, int64_t below_ns, int64_t above_ns)
{
    int64_t local_ns = start_ns + since_ns, offset_ns = true_offset(local_ns);

    return (struct marker){local_ns, below_ns == NO_BOUND_NS ? -NO_BOUND_NS : offset_ns - below_ns,
                           above_ns == NO_BOUND_NS ? NO_BOUND_NS : offset_ns + above_ns};
}

/* Each way takes 10 us, and up to `jitter_ns` more. */
static void measure(struct marker markers[MARKERS], int64_t jitter_ns)
{
    for (int i = 0; i < MARKERS; i++) {
        int64_t below_ns = 10 * US + random_below(jitter_ns + 1);
        markers[i] =
            marker_at(run_ns / (MARKERS - 1) * i, below_ns, 10 * US + random_below(jitter_ns + 1));
    }
}

struct outcome {
    int64_t largest_error_ns, stated_error_ns;
    double drift;
};

/* Also checks that time runs forward, and that the model passes through every marker. */
static struct outcome fit(const struct marker *measured, size_t measured_count,
                          const struct marker *inferred, size_t inferred_count)
{
    struct clock_evidence evidence = {measured,         measured_count,        inferred,
                                      inferred_count,   true_offset(start_ns), start_ns,
                                      start_ns + run_ns};
    struct clock_model model = {0};
    int64_t largest_ns = 0, previous_ns = INT64_MIN;

    CHECK(clock_model_fit(&model, &evidence));
    for (int64_t local_ns = start_ns; local_ns <= start_ns + run_ns; local_ns += 10 * MS) {
        int64_t offset_ns = clock_model_offset(&model, local_ns);
        largest_ns = MAX(largest_ns, llabs(offset_ns - true_offset(local_ns)));
        CHECK(local_ns + offset_ns > previous_ns);
        previous_ns = local_ns + offset_ns;
    }
    for (size_t i = 0; i < measured_count + inferred_count; i++) {
        struct marker marker = i < measured_count ? measured[i] : inferred[i - measured_count];
        int64_t offset_ns = clock_model_offset(&model, marker.local_ns);
        CHECK(marker.low_ns - 2 <= offset_ns && offset_ns <= marker.high_ns + 2);
    }
    struct outcome outcome = {largest_ns, model.error_ns, model.drift};
    clock_model_free(&model);
    return outcome;
}

#define CHECK_ERRORS(outcome, true_limit_ns, stated_limit_ns)           \
    do {                                                                \
        CHECK((outcome).largest_error_ns <= (true_limit_ns));           \
        CHECK((outcome).largest_error_ns <= (outcome).stated_error_ns); \
        CHECK((outcome).stated_error_ns <= (stated_limit_ns));          \
    } while (0)

static void test_two_markers_remove_drift(void)
{
    drift = 150e-6, wander_ns = 0;
    struct marker ends[] = {marker_at(0, 5 * US, 5 * US), marker_at(run_ns, 5 * US, 5 * US)};
    struct outcome outcome = fit(ends, 2, NULL, 0);

    CHECK_ERRORS(outcome, 5, 25 * US);
    CHECK(fabs(outcome.drift - drift) < 1e-9);
}

static void test_one_marker_admits_unknown_drift(void)
{
    drift = -150e-6, wander_ns = 0;
    struct marker first = marker_at(0, 5 * US, 5 * US);
    struct outcome outcome = fit(&first, 1, NULL, 0);

    CHECK_ERRORS(outcome, 5 * MS, 10 * MS);
}

/* The middles of these markers are up to 15 us off. */
static void test_noise_is_averaged_out(double wander, int64_t limit_ns)
{
    struct marker markers[MARKERS];

    drift = 50e-6, wander_ns = wander;
    measure(markers, 30 * US);
    struct outcome outcome = fit(markers, MARKERS, NULL, 0);
    CHECK_ERRORS(outcome, limit_ns, 60 * US);
}

static void test_delayed_markers_do_no_harm(void)
{
    struct marker markers[MARKERS];

    drift = 50e-6, wander_ns = 200 * US;
    measure(markers, 2 * US);
    for (int i = 3; i < MARKERS - 1; i += 7)
        markers[i].high_ns += 4 * MS;
    struct outcome outcome = fit(markers, MARKERS, NULL, 0);
    CHECK_ERRORS(outcome, 5 * US, 80 * US);
}

static void test_messages_reveal_wander(size_t measured_count)
{
    struct marker inferred[MARKERS];

    drift = 50e-6, wander_ns = 200 * US;
    struct marker ends[] = {marker_at(0, 10 * US, 10 * US), marker_at(run_ns, 10 * US, 10 * US)};
    measure(inferred, 10 * US);
    struct outcome outcome = fit(ends, measured_count, inferred, MARKERS);
    CHECK_ERRORS(outcome, 10 * US, 40 * US);
}

static void test_wide_messages_count_once_they_disprove_the_line(void)
{
    struct marker inferred[MARKERS - 2];

    drift = 50e-6, wander_ns = 200 * US;
    struct marker ends[] = {marker_at(0, US, US), marker_at(run_ns, US, US)};
    for (int i = 0; i < MARKERS - 2; i++)
        inferred[i] = marker_at(run_ns / (MARKERS - 1) * (i + 1), 40 * US, 40 * US);
    struct outcome outcome = fit(ends, 2, inferred, MARKERS - 2);
    CHECK_ERRORS(outcome, 10 * US, 80 * US);
}

static void test_lopsided_messages_only_limit_the_line(void)
{
    struct marker inferred[MARKERS - 2];

    drift = 50e-6, wander_ns = 10 * US;
    struct marker ends[] = {marker_at(0, US, US), marker_at(run_ns, US, US)};
    for (int i = 0; i < MARKERS - 2; i++)
        inferred[i] = marker_at(run_ns / (MARKERS - 1) * (i + 1), 2 * US, 2 * MS);
    struct outcome outcome = fit(ends, 2, inferred, MARKERS - 2);
    CHECK_ERRORS(outcome, 30 * US, 2 * MS);
}

static void test_one_sided_markers(void)
{
    struct marker inferred[MARKERS - 2];

    drift = 0, wander_ns = 200 * US;
    struct marker ends[] = {marker_at(0, US, US), marker_at(run_ns, US, US)};
    for (int i = 0; i < MARKERS - 2; i++)
        inferred[i] = marker_at(run_ns / (MARKERS - 1) * (i + 1), 5 * US, NO_BOUND_NS);
    struct outcome outcome = fit(ends, 2, inferred, MARKERS - 2);
    CHECK(outcome.stated_error_ns > 200 * US);
    CHECK_EQ(fit(NULL, 0, inferred, MARKERS - 2).stated_error_ns, UNKNOWN);
}

static void test_no_marker_keeps_the_guess(void)
{
    drift = wander_ns = 0;
    struct outcome outcome = fit(NULL, 0, NULL, 0);

    CHECK_EQ(outcome.largest_error_ns, 0);
    CHECK_EQ(outcome.stated_error_ns, UNKNOWN);
}

/* As when a virtual machine is paused. */
static void test_a_step_is_followed(void)
{
    struct marker markers[MARKERS];

    drift = wander_ns = 0;
    measure(markers, 2 * US);
    for (int i = MARKERS / 2; i < MARKERS; i++) {
        markers[i].low_ns += 100 * MS;
        markers[i].high_ns += 100 * MS;
    }
    CHECK(fit(markers, MARKERS, NULL, 0).stated_error_ns > 10 * MS);
}

int main(void)
{
    test_two_markers_remove_drift();
    test_one_marker_admits_unknown_drift();
    test_wide_messages_count_once_they_disprove_the_line();
    test_lopsided_messages_only_limit_the_line();
    test_one_sided_markers();
    test_no_marker_keeps_the_guess();
    for (uint64_t seed = 1; seed <= 20; seed++) {
        random_seed(seed);
        test_noise_is_averaged_out(0, 7 * US);
        test_noise_is_averaged_out(200 * US, 15 * US);
        test_delayed_markers_do_no_harm();
        for (size_t measured_count = 0; measured_count <= 2; measured_count++)
            test_messages_reveal_wander(measured_count);
        test_a_step_is_followed();
    }
    return check_result();
}
