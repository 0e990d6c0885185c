/* Numbers for the few texts with which NCCL describes its operations. */
#ifndef RANKWEAVE_SOURCES_NCCL_TEXTS_H
#define RANKWEAVE_SOURCES_NCCL_TEXTS_H

#include <stdint.h>

/* Also defines the text in the spool of this session. 0 for NULL, or if there are too many. */
uint8_t nccl_text_number(const char *text, uint32_t session);

#endif
