#include "monitor/tree.h"

static struct map *index_of(struct meter *meter, const struct monitor *monitor)
{
	return monitor->pid ? &meter->tree.by_pid : &meter->tree.by_cgroup;
}

static uint64_t key_of(const struct monitor *monitor)
{
	return monitor->pid ? (uint64_t)monitor->pid : monitor->cgroup->id;
}

struct monitor *monitor_find(const struct meter *meter, const struct cgroup_node *cgroup, pid_t pid)
{
	return pid ? map_get(&meter->tree.by_pid, (uint64_t)pid)
		   : map_get(&meter->tree.by_cgroup, cgroup->id);
}

struct monitor *monitor_owner(const struct meter *meter, const struct cgroup_node *cgroup,
			      pid_t pid)
{
	struct monitor *owner = pid ? monitor_find(meter, cgroup, pid) : NULL;

	for (; !owner && cgroup; cgroup = cgroup->parent)
		owner = monitor_find(meter, cgroup, 0);
	return owner;
}

struct monitor *monitor_parent(const struct meter *meter, const struct monitor *monitor)
{
	return monitor_owner(meter, monitor->pid ? monitor->cgroup : monitor->cgroup->parent, 0);
}

struct monitor *monitor_start(struct meter *meter, struct cgroup_node *cgroup, pid_t pid,
			      struct hc_error *error)
{
	struct monitor *shared = monitor_find(meter, cgroup, pid);

	if (shared) {
		shared->users++;
		return shared;
	}

	AUTO_FREE struct monitor *monitor = malloc(sizeof(*monitor));

	if (monitor)
		*monitor = (struct monitor){ .cgroup = cgroup, .pid = pid, .users = 1 };
	if (!monitor || !map_put(index_of(meter, monitor), key_of(monitor), monitor)) {
		error_memory(error);
		return NULL;
	}
	if (meter->operations->start(meter, monitor, error) < 0) {
		map_remove(index_of(meter, monitor), key_of(monitor));
		return NULL;
	}
	return TAKE(monitor);
}

void monitor_stop(struct monitor *monitor)
{
	monitor->users--;
}

bool monitor_is_ending(const struct meter *meter, const struct monitor *monitor)
{
	if (meter->is_closing)
		return true;
	return monitor != meter->tree.root &&
	       (monitor->users == 0 || (!monitor->pid && monitor->cgroup->removed));
}

int meter_attach(struct meter *meter, const struct hierarchy *hierarchy, struct hc_error *error)
{
	meter->hierarchy = hierarchy;
	meter->tree.root = monitor_start(meter, hierarchy->root, 0, error);
	if (!meter->tree.root)
		return -1;
	monitor_stop(meter->tree.root);
	return 0;
}

static void end_monitor(struct meter *meter, struct monitor *monitor)
{
	map_remove(index_of(meter, monitor), key_of(monitor));
	meter->operations->stop(meter, monitor);
	free(monitor);
}

/* One at a time, so that the meter finds a whole tree. A removal may move the later entries. */
static void end_monitors(struct meter *meter, struct map *index, bool all)
{
	for (size_t before = SIZE_MAX; index->count < before;) {
		before = index->count;
		for (size_t slot = 0; slot < index->capacity; slot++) {
			struct monitor *monitor = index->slots[slot].value;

			if (monitor && monitor != meter->tree.root &&
			    (all || monitor_is_ending(meter, monitor)))
				end_monitor(meter, monitor);
		}
	}
}

void meter_read(struct meter *meter, struct readings_writer *writer)
{
	meter->operations->read(meter, writer);
	end_monitors(meter, &meter->tree.by_pid, false);
	end_monitors(meter, &meter->tree.by_cgroup, false);
	map_for_each(entry, &meter->tree.by_pid) {
		struct monitor *task = entry->value;

		while (task->cgroup->removed)
			task->cgroup = task->cgroup->parent;
	}
}

void meter_close(struct meter *meter)
{
	if (!meter)
		return;
	end_monitors(meter, &meter->tree.by_pid, true);
	end_monitors(meter, &meter->tree.by_cgroup, true);
	if (meter->tree.root)
		end_monitor(meter, meter->tree.root);
	map_free(&meter->tree.by_pid);
	map_free(&meter->tree.by_cgroup);
	meter->operations->close(meter);
}
