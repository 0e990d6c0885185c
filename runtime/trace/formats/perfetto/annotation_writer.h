/* An event's name, category and arguments, as the fields of a TrackEvent. */
#ifndef RANKWEAVE_TRACE_FORMATS_PERFETTO_ANNOTATION_WRITER_H
#define RANKWEAVE_TRACE_FORMATS_PERFETTO_ANNOTATION_WRITER_H

#include "trace/formats/perfetto/encoder.h"

/* Encoded details, in the encoder's draft: the arguments, and after them the fields. */
struct drafted {
    size_t argument_size, size;
};

/* These may write packets, so none may be open. */
struct drafted draft_details(struct stream *stream, const struct details *details);
void encode_site(struct stream *stream, struct fields *fields, uint32_t site);
void encode_comm(struct stream *stream, struct fields *fields, uint32_t comm);

/* What JSON has in fields of an event. These go into the packet, after its TrackEvent. The last
 * leaves the lists empty. */
char *put_meaning_field(char *at, struct meaning meaning);
char *put_request_field(char *at, uint32_t request);
char *put_list_fields(char *at, struct call_fields *call);

/* NULL if it is not defined. */
static inline const struct site *site_at(const struct stream *stream, uint32_t site)
{
    const struct process *process = stream->setup.process;

    return site < process->sites.count && process->sites.items[site].name
               ? &process->sites.items[site]
               : NULL;
}

ALWAYS_INLINE const struct fields *fields_of_site(struct stream *stream, uint32_t site)
{
    struct encoder *encoder = stream->encoder;
    struct fields *fields = &encoder->sites[site % COUNT_OF(encoder->sites)];

    if (UNLIKELY(fields->stretch != encoder->stretch || fields->index != site))
        encode_site(stream, fields, site);
    return fields;
}

ALWAYS_INLINE const struct fields *fields_of_comm(struct stream *stream, uint32_t comm)
{
    struct encoder *encoder = stream->encoder;
    struct fields *fields = &encoder->comms[comm % COUNT_OF(encoder->comms)];

    if (UNLIKELY(fields->stretch != encoder->stretch || fields->index != comm))
        encode_comm(stream, fields, comm);
    return fields;
}

/* Keeps the first `size` bytes. A copy of fixed size needs no call. */
ALWAYS_INLINE char *put_fields(char *at, const struct fields *fields, size_t size)
{
    return (char *)memcpy(at, fields->bytes, FRAGMENT_SIZE) + size;
}

/* `type` is one of ANNOTATION_BOOL, ANNOTATION_INTEGER and ANNOTATION_STRING_IID. */
ALWAYS_INLINE char *put_argument(char *at, enum known_iid key, unsigned type, uint64_t value)
{
    char *annotation = open_message(at, TRACK_EVENT_ANNOTATION);

    return close_message(annotation,
                         put_number(put_number(annotation, ANNOTATION_KEY_IID, key), type, value));
}

#endif
