#include "collect/resctrl/cache_groups.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <xxhash.h>

static void set_name(struct resctrl_group *place, uint32_t token, uint64_t number)
{
	snprintf(place->name, sizeof(place->name), CACHE_GROUP_PREFIX "%08" PRIx32 "-%" PRIu64,
		 token, number);
}

/* Whether some hindcast would have written exactly this name. */
static bool parse_name(const char *name, uint32_t *token)
{
	struct resctrl_group again;
	char *end;

	if (!has_prefix(name, CACHE_GROUP_PREFIX))
		return false;
	*token = (uint32_t)strtoul(name + strlen(CACHE_GROUP_PREFIX), &end, 16);
	set_name(&again, *token, *end ? strtoull(end + 1, NULL, 10) : 0);
	return strcmp(again.name, name) == 0;
}

/* A descriptor that holds the lock, or -1 with errno set. */
static int lock_anchor(const struct resctrl *resctrl, const struct resctrl_group *anchor)
{
	AUTO_CLOSE int directory = openat(resctrl->directory, resctrl_path_of(anchor, "").text,
					  O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return directory < 0 || flock(directory, LOCK_EX | LOCK_NB) < 0
		       ? -1
		       : take_descriptor(&directory);
}

static bool is_stale(const struct resctrl *resctrl, const struct resctrl_group *group)
{
	struct resctrl_group anchor = *group;
	uint32_t token;

	if (!parse_name(group->name, &token))
		return false;
	set_name(&anchor, token, CACHE_ANCHOR);

	AUTO_CLOSE int lock = lock_anchor(resctrl, &anchor);

	return lock >= 0 || errno == ENOENT;
}

int cache_groups_begin(struct cache_groups *groups, struct hc_error *error)
{
	if (groups->begun)
		return cache_groups_refresh(groups, error);
	if (getrandom(&groups->token, sizeof(groups->token), GRND_INSECURE) < 0)
		return error_system(error, "cannot choose a name for resctrl groups");
	if (resctrl_list_groups(&groups->resctrl, &groups->listing, error) < 0)
		return -1;
	/* One that will not go costs an id, and running out of those is reported. */
	array_for_each(group, &groups->listing)
		if (is_stale(&groups->resctrl, group))
			resctrl_remove_group(&groups->resctrl, group, NULL);
	groups->begun = true;
	return cache_groups_refresh(groups, error);
}

static void free_group(struct cache_group *group)
{
	if (!group)
		return;
	close_descriptor(&group->lock);
	array_free(&group->cells);
	free(group);
}

void cache_groups_end(struct cache_groups *groups)
{
	while (groups->ours.count) {
		struct cache_group *group = groups->ours.items[--groups->ours.count];

		resctrl_remove_group(&groups->resctrl, &group->place, NULL);
		free_group(group);
	}
	array_for_each(control, &groups->controls)
		free_group(*control);
	array_free(&groups->ours);
	array_free(&groups->controls);
	array_free(&groups->listing);
	array_free(&groups->domains);
	array_free(&groups->online);
	resctrl_close(&groups->resctrl);
}

static struct cache_group *new_group(const struct resctrl_group *place, struct cache_group *control)
{
	struct cache_group *group = malloc(sizeof(*group));

	if (group)
		*group = (struct cache_group){ .place = *place,
					       .control = control ?: group,
					       .lock = -1 };
	return group;
}

struct cache_group *cache_groups_at(const struct cache_groups *groups,
				    const struct resctrl_group *place)
{
	array_for_each(control, &groups->controls)
		if (!place->name[0] && strcmp((*control)->place.control, place->control) == 0)
			return *control;
	array_for_each(group, &groups->ours)
		if (strcmp((*group)->place.name, place->name) == 0 &&
		    strcmp((*group)->place.control, place->control) == 0)
			return *group;
	return NULL;
}

static void forget_counts(struct cache_group *group)
{
	array_for_each(cell, &group->cells)
		cell->has_count = false;
}

/* Its monitoring groups follow it in the listing. False when memory runs out. */
static bool notice_control(struct cache_groups *groups, const struct resctrl_group *place)
{
	struct cache_group *control = cache_groups_at(groups, place);
	uint64_t foreign_digest = 0;

	if (!control) {
		if (!array_reserve(&groups->controls, groups->controls.count + 1) ||
		    !(control = new_group(place, NULL)))
			return false;
		groups->controls.items[groups->controls.count++] = control;
	}
	control->listed = true;
	while (++place <= array_last(&groups->listing) && place->name[0]) {
		struct cache_group *ours = cache_groups_at(groups, place);

		if (ours)
			ours->listed = true;
		else
			foreign_digest += XXH3_64bits(place->name, strlen(place->name));
	}
	/* A group that goes takes its counts out of its control group's. */
	if (foreign_digest != control->foreign_digest)
		forget_counts(control);
	control->foreign_digest = foreign_digest;
	return true;
}

static void drop_unlisted(struct cache_groups *groups)
{
	for (size_t i = groups->ours.count; i-- > 0;) {
		struct cache_group *group = groups->ours.items[i];

		if (group->listed)
			continue;
		forget_counts(group->control);
		free_group(group);
		array_remove(&groups->ours, i, 1);
	}
	for (size_t i = groups->controls.count; i-- > 0;)
		if (!groups->controls.items[i]->listed) {
			free_group(groups->controls.items[i]);
			array_remove(&groups->controls, i, 1);
		}
}

static bool has_number(const resctrl_numbers *numbers, uint32_t wanted)
{
	array_for_each(number, numbers)
		if (*number == wanted)
			return true;
	return false;
}

bool cache_domain_is_online(const struct cache_groups *groups, size_t position)
{
	return has_number(&groups->online, groups->domains.items[position]);
}

int cache_groups_refresh(struct cache_groups *groups, struct hc_error *error)
{
	if (resctrl_list_groups(&groups->resctrl, &groups->listing, error) < 0 ||
	    resctrl_list_domains(&groups->resctrl, &groups->online, error) < 0)
		return -1;
	array_for_each(domain, &groups->online)
		if (!has_number(&groups->domains, *domain) &&
		    !array_append(&groups->domains, *domain))
			return error_memory(error);
	array_for_each(control, &groups->controls)
		(*control)->listed = false;
	array_for_each(group, &groups->ours)
		(*group)->listed = false;
	array_for_each(place, &groups->listing)
		if (!place->name[0] && !notice_control(groups, place))
			return error_memory(error);
	drop_unlisted(groups);
	return 0;
}

/* A counter may have been reset while it gave no number, so no rise is taken across that. */
static void update_cell(struct cache_cell *cell, bool is_level, bool has_count, uint64_t count)
{
	cell->known = has_count && (is_level || (cell->has_count && count >= cell->count));
	cell->value = !cell->known ? 0 : is_level ? count : count - cell->count;
	cell->has_count = has_count;
	cell->count = count;
}

static bool read_group(struct cache_groups *groups, struct cache_group *group)
{
	while (group->cells.count < groups->domains.count * RESCTRL_EVENT_COUNT)
		if (!array_append(&group->cells, (struct cache_cell){ 0 }))
			return false;
	for (size_t i = 0; i < group->cells.count; i++) {
		enum resctrl_event event = i % RESCTRL_EVENT_COUNT;
		enum resctrl_answer answer = RESCTRL_ABSENT;
		uint64_t count = 0;

		if (groups->resctrl.has_event[event])
			answer = resctrl_read(&groups->resctrl, &group->place,
					      groups->domains.items[i / RESCTRL_EVENT_COUNT], event,
					      &count);
		groups->saw_unassigned |= answer == RESCTRL_UNASSIGNED;
		update_cell(&group->cells.items[i], event == RESCTRL_OCCUPANCY,
			    answer == RESCTRL_NUMBER, count);
	}
	return true;
}

int cache_groups_read(struct cache_groups *groups, struct hc_error *error)
{
	groups->saw_unassigned = false;
	array_for_each(group, &groups->ours)
		if (group[0]->number != CACHE_ANCHOR && !read_group(groups, *group))
			return error_memory(error);
	array_for_each(control, &groups->controls)
		if (!read_group(groups, *control))
			return error_memory(error);
	return 0;
}

const struct cache_cell *cache_group_cell(const struct cache_group *group, size_t position,
					  enum resctrl_event event)
{
	static const struct cache_cell unread;
	size_t index = position * RESCTRL_EVENT_COUNT + event;

	return index < group->cells.count ? &group->cells.items[index] : &unread;
}

struct cache_group *cache_groups_find(const struct cache_groups *groups,
				      const struct cache_group *control, uint64_t number)
{
	array_for_each(group, &groups->ours)
		if ((*group)->number == number && (*group)->control == control)
			return *group;
	return NULL;
}

/* Keeps a control group's next rise true when one of its groups comes or goes. */
static void shift_counts(const struct cache_group *group, bool comes)
{
	struct cache_group *control = group->control;

	for (size_t i = 0; i < MIN(group->cells.count, control->cells.count); i++) {
		const struct cache_cell *part = &group->cells.items[i];
		struct cache_cell *whole = &control->cells.items[i];

		whole->has_count &= part->has_count && (comes || part->count <= whole->count);
		whole->count = comes ? whole->count + part->count : whole->count - part->count;
	}
}

static struct cache_group *make(struct cache_groups *groups, struct cache_group *control,
				uint64_t number, struct hc_error *error)
{
	struct cache_group *group = cache_groups_find(groups, control, number);

	if (group)
		return group;
	if (!array_reserve(&groups->ours, groups->ours.count + 1) ||
	    !(group = new_group(&control->place, control))) {
		error_memory(error);
		return NULL;
	}
	group->number = group->owner = group->next_owner = number;
	set_name(&group->place, groups->token, number);
	if (resctrl_make_group(&groups->resctrl, &group->place, error) < 0) {
		free_group(group);
		return NULL;
	}
	if (number == CACHE_ANCHOR &&
	    (group->lock = lock_anchor(&groups->resctrl, &group->place)) < 0) {
		error_system(error, "cannot lock %s/%s", groups->resctrl.path,
			     resctrl_path_of(&group->place, "").text);
		resctrl_remove_group(&groups->resctrl, &group->place, NULL);
		free_group(group);
		return NULL;
	}
	groups->ours.items[groups->ours.count++] = group;
	/* An id that is used again need not count from zero. */
	if (read_group(groups, group))
		shift_counts(group, true);
	return group;
}

struct cache_group *cache_groups_make(struct cache_groups *groups, struct cache_group *control,
				      uint64_t number, struct hc_error *error)
{
	return make(groups, control, CACHE_ANCHOR, error) ? make(groups, control, number, error)
							  : NULL;
}

static void remove_at(struct cache_groups *groups, size_t index)
{
	struct cache_group *group = groups->ours.items[index];

	if (resctrl_remove_group(&groups->resctrl, &group->place, NULL) < 0)
		return;
	shift_counts(group, false);
	free_group(group);
	array_remove(&groups->ours, index, 1);
}

void cache_groups_remove(struct cache_groups *groups, uint64_t number)
{
	for (size_t i = groups->ours.count; i-- > 0;)
		if (groups->ours.items[i]->number == number)
			remove_at(groups, i);
}

void cache_groups_reassign(struct cache_groups *groups, uint64_t number, uint64_t next_owner)
{
	array_for_each(group, &groups->ours)
		if ((*group)->next_owner == number)
			(*group)->next_owner = next_owner;
}

bool cache_groups_settle(struct cache_groups *groups)
{
	bool any = false;

	array_for_each(group, &groups->ours) {
		(*group)->owner = (*group)->next_owner;
		any |= (*group)->next_owner != (*group)->number;
	}
	return any;
}

static bool holds_lines(const struct cache_groups *groups, const struct cache_group *group)
{
	for (size_t position = 0; position < groups->domains.count; position++)
		if (cache_group_cell(group, position, RESCTRL_OCCUPANCY)->value >
		    groups->resctrl.limbo_bytes)
			return true;
	return false;
}

void cache_groups_release(struct cache_groups *groups)
{
	for (size_t i = groups->ours.count; i-- > 0;) {
		const struct cache_group *group = groups->ours.items[i];

		if (group->next_owner != group->number && !holds_lines(groups, group))
			remove_at(groups, i);
	}
}
