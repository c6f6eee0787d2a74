/*
 * Shares out the work of following cgroups. A service's top cgroup, whose figures take in all that
 * is below it, is always followed and read. Those below it are, as far as the service's share goes.
 */
#pragma once

#include "budget/quota.h"
#include "monitor/readings_writer.h"

struct cgroup_quota {
	const struct hierarchy *hierarchy;
	const char *scope;
	struct quota readings;
	struct shares followed; /* cgroups below each top */
	struct shares refused;  /* since the last readings */
	size_t looks;           /* likewise */
	bool had_churn;
};

/* Borrows both. */
void cgroup_quota_begin(struct cgroup_quota *quota, const struct hierarchy *hierarchy,
			const char *scope);
void cgroup_quota_free(struct cgroup_quota *quota);

/* The id of the top of the service that a child of `parent` belongs to, or 0 if it is a top. */
uint64_t cgroup_quota_top(const struct cgroup_quota *quota, struct cgroup_node *parent,
			  const char *path);

/* Whether to look for a new cgroup below that top, to follow it, and to read one. Refusals count.
 */
bool cgroup_quota_take_look(struct cgroup_quota *quota, uint64_t top);
bool cgroup_quota_allows_new(struct cgroup_quota *quota, uint64_t top);
bool cgroup_quota_take_reading(struct cgroup_quota *quota, uint64_t top);

/* Whether cgroups are being made by the hundred a second. */
bool cgroup_quota_has_churn(const struct cgroup_quota *quota);

/* `is_new` unless it was there before the start. */
void cgroup_quota_add(struct cgroup_quota *quota, uint64_t top, bool is_new);

/* Call it after the readings, and before removed cgroups are freed. */
void cgroup_quota_review(struct cgroup_quota *quota, struct readings_writer *writer, uint64_t now);
