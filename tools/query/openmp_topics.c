#include "query/topics.h"

const struct topic openmp_topics[] = {{0}};
