/*
 * Reads the cgroup files: CPU use, throttling, memory, I/O and pressure. Opening a file costs more
 * than all else here, so a cgroup in which nothing changed counts as idle and is seldom looked at.
 */
#pragma once

#include "collect/cgroups/removals.h"

struct gauges;

/* For the cgroups that match `scope`. `proc` and `sys` are mount points. Borrows all four. */
struct gauges *gauges_new(const struct hierarchy *hierarchy, const char *scope, const char *proc,
			  const char *sys, struct hc_error *error);
void gauges_free(struct gauges *gauges);

/* With `is_new`, all that its files hold counts. Otherwise only what they gain from now. */
void gauges_add(struct gauges *gauges, const struct cgroup_node *cgroup, bool is_new);

/* Has a cgroup that is known to have run, and those above it, read the next time. */
void gauges_mark_active(struct gauges *gauges, const struct cgroup_node *cgroup);

/* Reads a cgroup's files now, in case they are gone by the next time. */
void gauges_read_now(struct gauges *gauges, const struct cgroup_node *cgroup);

/* Takes the last figures of a cgroup that was removed, from any hierarchy. */
void gauges_take_removal(struct gauges *gauges, const struct removal *removal);

/* Forgets the removed cgroups afterwards. */
void gauges_read(struct gauges *gauges, struct readings_writer *writer);
