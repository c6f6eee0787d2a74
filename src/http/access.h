/* What a caller without a token could read without us, and may therefore be sent. */
#pragma once

#include "base/error.h"

/*
 * Fails, saying why, unless the user at the other end may read the history: root, its owner, or
 * a member of its group by the user database. The working directory must be a service's.
 */
int http_access_check(int connection, struct hc_error *error);

/* Whether every user can list that cgroup. The context is its struct cgroup_hierarchy. */
bool http_access_is_public(const char *cgroup, const void *hierarchy);
