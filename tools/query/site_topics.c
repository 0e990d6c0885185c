#include "query/topics.h"

const struct topic site_topics[] = {{0}};
