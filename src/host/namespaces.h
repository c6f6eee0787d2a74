/* What being in a container does to a recorder. */
#pragma once

#include "host/cgroupfs.h"

/* Fails where /proc or the clock would disagree with the kernel's records. */
int namespaces_check(struct hc_error *error);

/* What cannot be seen from here and how to mend that, or NULL if all can. */
const char *namespaces_warning(const struct cgroup_layout *layout);
