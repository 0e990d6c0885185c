/* A Kalman filter and a Rauch-Tung-Striebel pass back, for a clock whose rate takes a random walk.
 * How lively that walk is differs by orders of magnitude between machines, so we try a range and
 * keep the likeliest. Units are seconds for time and microseconds for offsets; rates are ppm. */
#include "trace/clocks/clock_smoother.h"

#include "base/compiler.h"

#include <math.h>

/* In ppm squared per second: from a straight line to a curve through every knot. */
static const double least_liveliness = 1e-8;
enum {
    LIVELINESS_STEPS = 36,
    LIVELINESS_FACTOR = 4
};

static const double first_rate_variance = 100 * 100;

struct estimate {
    double offset, rate;
    double offset_variance, covariance, rate_variance;
};

struct sample {
    double since_previous;
    double offset, variance; /* the offset is taken from the line through both ends */
    struct estimate predicted, corrected;
};

static struct estimate predict(struct estimate from, double time, double liveliness)
{
    double walk = liveliness * time;

    return (struct estimate){from.offset + time * from.rate, from.rate,
                             from.offset_variance + time * (2 * from.covariance +
                                                            time * (from.rate_variance + walk / 3)),
                             from.covariance + time * (from.rate_variance + walk / 2),
                             from.rate_variance + walk};
}

/* Returns how surprising the samples are: twice the negated log likelihood. */
static double filter(struct sample *samples, size_t count, double liveliness)
{
    double surprise = 0;

    samples[0].corrected =
        (struct estimate){samples[0].offset, 0, samples[0].variance, 0, first_rate_variance};
    for (struct sample *sample = samples + 1; sample < samples + count; sample++) {
        struct estimate guess = predict(sample[-1].corrected, sample->since_previous, liveliness);
        double miss = sample->offset - guess.offset;
        double variance = guess.offset_variance + sample->variance;
        double doubt = sample->variance / variance, rate_gain = guess.covariance / variance;

        sample->predicted = guess;
        sample->corrected =
            (struct estimate){sample->offset - doubt * miss, guess.rate + rate_gain * miss,
                              doubt * guess.offset_variance, doubt * guess.covariance,
                              guess.rate_variance - rate_gain * guess.covariance};
        surprise += log(variance) + miss * miss / variance;
    }
    return surprise;
}

static double likeliest_liveliness(struct sample *samples, size_t count)
{
    double liveliness = least_liveliness, best = liveliness, least_surprise = INFINITY;

    for (int step = 0; step < LIVELINESS_STEPS; step++) {
        double surprise = filter(samples, count, liveliness);
        if (surprise < least_surprise) {
            least_surprise = surprise;
            best = liveliness;
        }
        liveliness *= LIVELINESS_FACTOR;
    }
    return best;
}

static void learn_from_later_samples(struct sample *samples, size_t count)
{
    for (struct sample *next = samples + count - 1; next > samples; next--) {
        const struct estimate *guess = &next->predicted;
        struct estimate *own = &next[-1].corrected;
        double offset_news = next->corrected.offset - guess->offset;
        double rate_news = next->corrected.rate - guess->rate;
        double determinant =
            guess->offset_variance * guess->rate_variance - guess->covariance * guess->covariance;
        if (!(determinant > 0))
            continue;
        double offset_pull =
            (guess->rate_variance * offset_news - guess->covariance * rate_news) / determinant;
        double rate_pull =
            (guess->offset_variance * rate_news - guess->covariance * offset_news) / determinant +
            next->since_previous * offset_pull;

        own->offset += own->offset_variance * offset_pull + own->covariance * rate_pull;
        own->rate += own->covariance * offset_pull + own->rate_variance * rate_pull;
    }
}

/* The least delays are nearly equal both ways. What a knot has beyond them may be all one way. */
static double variance_of(const struct knot *knot, int64_t least_width_ns)
{
    double excess_ns = (double)(knot->width_ns - least_width_ns);
    double deviation = (excess_ns / 4 + (double)least_width_ns / 16 + 50) / 1e3;

    return deviation * deviation;
}

bool smooth_knots(struct knot *knots, size_t count)
{
    if (count < 3)
        return true;
    struct sample *samples = calloc(count, sizeof *samples);
    if (!samples)
        return false;

    int64_t least_width_ns = INT64_MAX;
    for (size_t i = 0; i < count; i++)
        least_width_ns = MIN(least_width_ns, knots[i].width_ns);
    const struct knot *last = &knots[count - 1];
    double drift =
        (double)(last->offset_ns - knots->offset_ns) / (double)(last->local_ns - knots->local_ns);
    for (size_t i = 0; i < count; i++) {
        double on_line_ns = drift * (double)(knots[i].local_ns - knots->local_ns);
        samples[i].since_previous =
            i ? (double)(knots[i].local_ns - knots[i - 1].local_ns) / 1e9 : 0;
        samples[i].offset = ((double)(knots[i].offset_ns - knots->offset_ns) - on_line_ns) / 1e3;
        samples[i].variance = variance_of(&knots[i], least_width_ns);
    }
    filter(samples, count, likeliest_liveliness(samples, count));
    learn_from_later_samples(samples, count);
    for (size_t i = 0; i < count; i++) {
        double move_ns = (samples[i].corrected.offset - samples[i].offset) * 1e3;
        double room_ns = (double)knots[i].width_ns / 2;
        if (isfinite(move_ns))
            knots[i].offset_ns += (int64_t)MAX(-room_ns, MIN(move_ns, room_ns));
    }
    free(samples);
    return true;
}
