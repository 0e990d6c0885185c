/* Translates regions into slices, metrics into counters, and what the tracer says of itself. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_READING_SLICE_TRANSLATION_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_READING_SLICE_TRANSLATION_H

#include "trace/formats/otf2/reading/translation.h"

/* Comes before the translation of each record. */
void move_to_record(struct translation *translation, uint32_t thread, int64_t time_ns);

void translate_enter(struct translation *translation, OTF2_RegionRef region,
                     const OTF2_AttributeList *attributes);
void translate_leave(struct translation *translation, OTF2_RegionRef region,
                     const OTF2_AttributeList *attributes);
void translate_metric(struct translation *translation, OTF2_MetricRef metric, uint8_t count,
                      const OTF2_Type *types, const OTF2_MetricValue *values);
void translate_flush(struct translation *translation, int64_t end_ns);
void translate_switch(struct translation *translation, bool is_on);

/* Ends what is still open, and frees all that only the translation needs. */
void finish_translating(struct translation *translation);

#endif
