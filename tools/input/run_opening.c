#include "input/run_opening.h"

#include "trace/labels/layout.h"

static bool label_ranks(struct run *run, const struct inputs *inputs, const char *spec)
{
    struct label largest = label_none();
    struct layout layout;
    char problem[256];

    if (spec && (!layout_parse(spec, &layout, problem, sizeof problem) ||
                 !layout_fit(&layout, inputs->layout_ranks ? inputs->layout_ranks : run->world_size,
                             problem, sizeof problem))) {
        notice("layout '%.200s': %s", spec, problem);
        return false;
    }
    for (size_t i = 0; i < run->ranks.count; i++) {
        struct run_rank *rank = &run->ranks.items[i];

        rank->label =
            spec ? layout_label(&layout, rank->process->rank) : label_stored_in(rank->process);
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            largest.coordinate[axis] = MAX(largest.coordinate[axis], rank->label.coordinate[axis]);
    }
    for (size_t i = 0; i < run->ranks.count; i++)
        label_format(&run->ranks.items[i].label, &largest, run->ranks.items[i].label_text);
    return true;
}

bool open_run(struct run *run, struct inputs *inputs, char *const *names, int count,
              const char *layout)
{
    *run = (struct run){0};
    inputs->needs_final_events = true;
    return inputs_open(inputs, names, count) && run_of_inputs(run, inputs, layout);
}

bool run_of_inputs(struct run *run, const struct inputs *inputs, const char *layout)
{
    run->world_size = inputs->world_size;
    for (size_t i = 0; i < inputs->ranks.count; i++) {
        struct reader *reader = inputs->ranks.items[i].reader;
        int64_t error_ns = reader->process.outcome.clock_error_ns;

        if (!ARRAY_PUSH(run->ranks,
                        (struct run_rank){.reader = reader, .process = &reader->process}))
            return out_of_memory();
        run->clock_error_ns =
            MIN(run->clock_error_ns, error_ns) < 0 ? UNKNOWN : MAX(run->clock_error_ns, error_ns);
    }
    return label_ranks(run, inputs, layout);
}
