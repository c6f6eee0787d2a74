#include "monitor/cgroup_quota.h"

#include <stdio.h>
#include <string.h>

#include "host/cgroup_pattern.h"
#include "host/service_path.h"

/* In readings of one cgroup, each of which takes about 50 us and stores about 25 bytes. */
enum {
	SERVICE_RATE = 120,
	SERVICE_BURST = 10000,
	NEW_CGROUP_COST = 6,
	LOOK_COST = 2,     /* for one that may have gone already */
	CHURN_LOOKS = 200, /* between two readings */
	/* Each is read once a minute, whatever its service owes. */
	MOST_IN_A_SERVICE = 4096,
};

/* Cgroups that come and go are refused before those that stay go unread. */
#define NEW_CGROUP_PART 0.9

void cgroup_quota_begin(struct cgroup_quota *quota, const struct hierarchy *hierarchy,
			const char *scope)
{
	*quota = (struct cgroup_quota){
		hierarchy, scope, quota_make(SERVICE_RATE, SERVICE_BURST, quota_services_of_host()),
		.followed.bound = HIERARCHY_MOST_CGROUPS / 2
	};
}

void cgroup_quota_free(struct cgroup_quota *quota)
{
	quota_free(&quota->readings);
	shares_free(&quota->followed);
	shares_free(&quota->refused);
}

uint64_t cgroup_quota_top(const struct cgroup_quota *quota, struct cgroup_node *parent,
			  const char *path)
{
	if (!quota || !parent || parent->top_of_all_below)
		return parent ? parent->top_of_all_below : 0;

	const struct cgroup_node *top = parent;
	char top_path[PATH_MAX];

	snprintf(top_path, sizeof(top_path), "%s", path);

	bool holds_all = service_path_cut(&quota->hierarchy->mount, quota->scope, top_path);

	while (top && strcmp(top->path, top_path) != 0)
		top = top->parent;
	if (top && holds_all)
		parent->top_of_all_below = top->id;
	return top ? top->id : 0;
}

static bool count_refusal(struct cgroup_quota *quota, uint64_t top, bool is_allowed)
{
	if (!is_allowed)
		shares_add(&quota->refused, top, 1);
	return is_allowed;
}

bool cgroup_quota_allows_new(struct cgroup_quota *quota, uint64_t top)
{
	return !quota || !top ||
	       count_refusal(quota, top,
			     quota_allows(&quota->readings, top, NEW_CGROUP_PART) &&
				     shares_used(&quota->followed, top) < MOST_IN_A_SERVICE &&
				     shares_allow(&quota->followed, top, 1));
}

bool cgroup_quota_take_look(struct cgroup_quota *quota, uint64_t top)
{
	if (!quota || !top)
		return true;
	quota->looks++;
	if (!cgroup_quota_allows_new(quota, top))
		return false;
	quota_charge(&quota->readings, top, LOOK_COST);
	return true;
}

bool cgroup_quota_has_churn(const struct cgroup_quota *quota)
{
	return quota->looks > CHURN_LOOKS || quota->had_churn;
}

bool cgroup_quota_take_reading(struct cgroup_quota *quota, uint64_t top)
{
	if (!quota || !top)
		return true;
	if (!count_refusal(quota, top, quota_allows(&quota->readings, top, 1)))
		return false;
	quota_charge(&quota->readings, top, 1);
	return true;
}

void cgroup_quota_add(struct cgroup_quota *quota, uint64_t top, bool is_new)
{
	if (!quota || !top)
		return;
	shares_add(&quota->followed, top, 1);
	quota_charge(&quota->readings, top, is_new ? NEW_CGROUP_COST : 0);
}

void cgroup_quota_review(struct cgroup_quota *quota, struct readings_writer *writer, uint64_t now)
{
	if (!quota)
		return;
	quota->had_churn = quota->looks > CHURN_LOOKS;
	quota->looks = 0;
	quota_advance(&quota->readings, now);
	shares_for_each(refused, &quota->refused)
	{
		const struct cgroup_node *top = hierarchy_find(quota->hierarchy, refused.service);

		/* With a glob for a scope, the top can lie above it. */
		if (top && cgroup_pattern_reaches(quota->scope, top->path))
			readings_writer_add_loss_of(writer, top, LOSS_SHED_CGROUPS, refused.used);
	}
	shares_clear(&quota->refused);
	if (!quota->hierarchy->removed_count)
		return;
	cgroup_node_for_each(cgroup, quota->hierarchy->root)
		if (cgroup->removed && cgroup->top)
			shares_remove(&quota->followed, cgroup->top, 1);
}
