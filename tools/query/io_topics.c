#include "query/topics.h"

const struct topic io_topics[] = {{0}};
