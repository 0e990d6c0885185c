/* The two small files that a family of processes keeps beside its leader's spool. Neither outlives
 * the spools. record/family.h explains the roster, and record/allowance.h the ledger. */
#ifndef RANKWEAVE_SPOOL_FORMAT_FAMILY_FORMAT_H
#define RANKWEAVE_SPOOL_FORMAT_FAMILY_FORMAT_H

#include <stdint.h>

/* A rank of PyTorch leads a family whose name is that of its run's, this mark and its pid. */
#define FAMILY_OF_RANK_MARK '+'

/* It takes the folder, the rank, the host and the family's name. */
#define ROSTER_PATH_FORMAT "%s/.family-%d.%s.%s"
/* The ledger has the roster's name, and this. */
#define LEDGER_ENDING ".ledger"

/* A leader that ends in order moves the ledger's count of unrecorded children into this fact. */
#define UNRECORDED_FACT "unrecorded_children"

struct ledger {
    uint64_t granted_bytes, refusals;
    uint64_t unrecorded; /* children without a spool, whom no spool counts yet */
};

#endif
