/* Turns the arguments of the public functions into details, the form in which they are stored. */
#ifndef RANKWEAVE_RECORD_ARGUMENTS_H
#define RANKWEAVE_RECORD_ARGUMENTS_H

#include <rankweave.h>

#include "base/compiler.h"
#include "base/details.h"
#include "spool/format/record_format.h"

/* False if it has no valid type. The text is cut to its limit. */
MUST_CHECK bool detail_of_arg(const rankweave_arg *arg, struct detail *detail);

#endif
