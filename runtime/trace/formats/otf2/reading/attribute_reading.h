/* Turns attributes and properties into details, and picks out our own. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_READING_ATTRIBUTE_READING_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_READING_ATTRIBUTE_READING_H

#include "trace/formats/otf2/reading/definitions.h"

struct record_extras {
    uint32_t present; /* a bit for each extra */
    OTF2_AttributeValue values[EXTRA_COUNT];
    OTF2_SourceCodeLocationRef place; /* or undefined */
};

_Static_assert(EXTRA_COUNT <= 32, "each has a bit");

static inline bool has_extra(const struct record_extras *extras, enum extra extra)
{
    return extras->present >> extra & 1;
}

static inline int64_t extra_number(const struct record_extras *extras, enum extra extra,
                                   int64_t otherwise)
{
    return has_extra(extras, extra) ? extras->values[extra].int64 : otherwise;
}

/* Adds the other attributes to `details`, unless that is NULL. */
void read_attributes(const struct archive_definitions *definitions, const OTF2_AttributeList *list,
                     struct record_extras *extras, details_buffer *details);

/* Adds nothing if the value is a reference to anything but a text. */
void add_typed_detail(const struct archive_definitions *definitions, details_buffer *details,
                      const char *key, OTF2_Type type, OTF2_AttributeValue value);

#endif
