#include "trace/formats/json/inflate.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>

struct inflater {
    struct inflate_state state;
};

static void start_member(struct inflater *inflater)
{
    isal_inflate_init(&inflater->state);
    inflater->state.crc_flag = ISAL_GZIP;
}

struct inflater *inflater_new(void)
{
    struct inflater *inflater = calloc(1, sizeof *inflater);

    if (inflater)
        start_member(inflater);
    return inflater;
}

enum inflate_result inflater_run(struct inflater *inflater, struct byte_range *in,
                                 struct byte_range *out)
{
    struct inflate_state *state = &inflater->state;

    state->next_in = in->at;
    state->avail_in = (uint32_t)in->size;
    state->next_out = out->at;
    state->avail_out = (uint32_t)out->size;
    int result = isal_inflate(state);
    *in = (struct byte_range){state->next_in, state->avail_in};
    *out = (struct byte_range){state->next_out, state->avail_out};
    if (result < 0)
        return INFLATE_DAMAGED;
    if (state->block_state != ISAL_BLOCK_FINISH)
        return INFLATE_GOES_ON;
    start_member(inflater);
    return INFLATE_MEMBER_ENDED;
}

void inflater_free(struct inflater *inflater)
{
    free(inflater);
}
