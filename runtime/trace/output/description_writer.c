#include "trace/output/writer.h"

static struct stream *open_stream(const struct stream_setup *setup, struct packer *packer)
{
    (void)setup;
    return (struct stream *)packer;
}

static bool skip_events(struct stream *stream, const struct event *events, size_t count)
{
    (void)stream, (void)events, (void)count;
    return true;
}

static void close_stream(struct stream *stream)
{
    (void)stream;
}

const struct writer description_writer = {
    .open = open_stream,
    .write = skip_events,
    .close = close_stream,
    .before_description = "",
    .after_description = "\n",
};
