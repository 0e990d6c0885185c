#include "analysis/waits/cropping.h"

static void take_periods(void *context, const struct letter *letter)
{
    struct timelines *timelines = context;
    const struct left_out_period *periods = letter->data;

    for (size_t i = 0; i < letter->size / sizeof *periods; i++)
        mail_check(timelines->mail, ARRAY_PUSH(timelines->left_out.periods, periods[i]));
}

/* Sends this member's pauses to the first `members` members, and takes in those that it is sent. */
static void pass_pauses(struct timelines *timelines, int32_t members, struct period judged)
{
    struct left_out *pauses = &timelines->left_out;

    left_out_close(pauses, judged);
    for (int32_t member = 0; pauses->periods.count && member < members; member++)
        mail_send(timelines->mail, member, 0, pauses->periods.items,
                  pauses->periods.count * sizeof *pauses->periods.items);
    pauses->periods.count = 0;
    mail_deliver(timelines->mail, (letter_handler *[]){take_periods}, timelines);
}

/* Arrivals that were left out all get one time, which no longer tells collectives apart. */
static void crop_dependencies(const struct left_out *left_out, dependency_list *dependencies)
{
    for (size_t i = 0; i < dependencies->count; i++) {
        struct dependency *dependency = &dependencies->items[i];

        if (dependency->cause == NO_TIMELINE)
            continue;
        int64_t cropped_ns = left_out_crop(left_out, dependency->arrival_ns);

        if (cropped_ns == left_out_crop(left_out, dependency->arrival_ns - 1))
            dependency->is_joint = false;
        dependency->arrival_ns = cropped_ns;
    }
}

static void crop_timelines(struct timelines *timelines)
{
    const struct left_out *left_out = &timelines->left_out;

    for (size_t i = 0; i < timelines->own.count; i++) {
        struct timeline *timeline = timelines->own.items[i];

        for (size_t segment = 0; segment <= timeline->regions.count; segment++)
            timeline->starts.items[segment] =
                left_out_crop(left_out, timeline->starts.items[segment]);
        crop_dependencies(left_out, &timeline->dependencies);
        crop_dependencies(left_out, &timeline->overflow);
    }
    for (size_t i = 0; i < timelines->run->ranks.count; i++) {
        struct rank_timelines *rank = &timelines->ranks[i];

        if (rank->start_ns <= rank->end_ns) {
            rank->start_ns = left_out_crop(left_out, rank->start_ns);
            rank->end_ns = left_out_crop(left_out, rank->end_ns);
        }
    }
    timelines->end_ns = left_out_crop(left_out, timelines->end_ns);
}

bool cropping_apply(struct timelines *timelines, struct period judged)
{
    struct left_out *left_out = &timelines->left_out;
    struct period run = {timelines->start_ns, timelines->end_ns};

    judged = (struct period){MAX(judged.from_ns, run.from_ns), MIN(judged.to_ns, run.to_ns)};
    pass_pauses(timelines, 1, judged);
    pass_pauses(timelines, timelines->mail->team->size, judged);
    for (size_t i = 0; i < left_out->periods.count; i++)
        left_out->paused_ns +=
            left_out->periods.items[i].to_ns - left_out->periods.items[i].from_ns;
    mail_check(timelines->mail,
               left_out_add(left_out, (struct period){INT64_MIN, judged.from_ns}) &&
                   left_out_add(left_out, (struct period){judged.to_ns, INT64_MAX}));
    left_out_close(left_out, run);
    if (left_out->periods.count)
        crop_timelines(timelines);
    /* What came after the period's end is no loss to it. */
    if (judged.to_ns < run.to_ns)
        timelines->unjudged_ns = 0;
    return mail_all_are_well(timelines->mail);
}
