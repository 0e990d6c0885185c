/* Takes the place of frame_rules.c in a build without libdw. */
#include "sources/sample/frame_rules.h"

const char *frame_rules_prepare(void)
{
    return "this rankweave was built without libdw";
}

void frame_rules_refresh(void)
{
}

const struct frame_rules *frame_rules_at(uint64_t address)
{
    (void)address;
    return NULL;
}

void frame_rules_free(bool is_forked_child)
{
    (void)is_forked_child;
}
