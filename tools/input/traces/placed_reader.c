#include "input/traces/placed_reader.h"

/* Its process is a shallow copy of the inner reader's. */
struct placed_reader {
    struct reader reader;
    struct reader *inner;
    int64_t shift_ns;
    struct clock_model clock; /* shares the file's knots */
};

/* Damage can give a native trace any time. */
static int64_t placed_ns(struct placed_reader *self, int64_t time_ns)
{
    if (__builtin_add_overflow(time_ns, self->shift_ns, &time_ns))
        time_ns = 0;
    time_ns = MAX(MIN(time_ns, NO_BOUND_NS), -NO_BOUND_NS);
    return self->clock.knots.count ? time_ns + clock_model_offset(&self->clock, time_ns) : time_ns;
}

static void pass_counts_up(struct placed_reader *self)
{
    struct process *process = &self->reader.process;

    process->damaged_blocks = self->inner->process.damaged_blocks;
    process->first_damage_offset = self->inner->process.first_damage_offset;
    self->reader.out_of_memory = self->inner->out_of_memory;
}

static size_t read_events(struct reader *reader, struct event *events, size_t room)
{
    struct placed_reader *self = (struct placed_reader *)reader;
    size_t count = self->inner->read(self->inner, events, room);

    for (struct event *event = events; event < events + count; event++) {
        event->time_ns = placed_ns(self, event->time_ns);
        if (event->flags & EVENT_HAS_ARROW)
            event->sent_ns = placed_ns(self, event->sent_ns);
    }
    pass_counts_up(self);
    return count;
}

static void start_over(struct reader *reader)
{
    struct placed_reader *self = (struct placed_reader *)reader;

    self->inner->rewind(self->inner);
    pass_counts_up(self);
}

static void close_reader(struct reader *reader)
{
    struct placed_reader *self = (struct placed_reader *)reader;

    self->inner->close(self->inner);
    free(self);
}

struct reader *placed_reader_open(struct reader *reader, const struct trace_file *file)
{
    if (!file->shift_ns && !file->clock.knots.count)
        return reader;
    struct placed_reader *self = malloc(sizeof *self);

    if (!self) {
        reader->close(reader);
        return NULL;
    }
    *self = (struct placed_reader){.reader = {reader->process, .read = read_events,
                                              .rewind = start_over, .close = close_reader},
                                   .inner = reader,
                                   .shift_ns = file->shift_ns,
                                   .clock = file->clock};
    self->reader.process.end_ns = placed_ns(self, reader->process.end_ns);
    if (reader->process.outcome.stopped_ns > 0)
        self->reader.process.outcome.stopped_ns =
            MAX(placed_ns(self, reader->process.outcome.stopped_ns), 1);
    return &self->reader;
}
