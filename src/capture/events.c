#include "capture/events.h"

#include "capture/ring.h"

struct hc_events *hc_events_new(struct hc_error *error)
{
	return allocate(sizeof(struct hc_events), error);
}

void hc_events_free(struct hc_events *events)
{
	if (!events)
		return;
	events_close(events);
	events_truncate(events, 0);
	array_free(&events->list);
	free(events);
}

void events_close(struct hc_events *events)
{
	/* A mapped ring would keep its event going after the descriptor is closed. */
	hc_events_disable(events, NULL);
	array_for_each(event, &events->list) {
		array_for_each(ring, &events->rings)
			ring_remove_writers(*ring, *event);
		event_close(*event);
	}
	array_for_each(ring, &events->rings)
		hc_ring_unref(*ring);
	map_for_each(entry, &events->own_rings)
		hc_ring_unref(entry->value);
	array_free(&events->rings);
	map_free(&events->own_rings);
	array_free(&events->cpus);
	free(TAKE(events->cgroup));
	events->pages = 0;
}

size_t events_index_of(const struct hc_events *events, int cpu)
{
	size_t index = 0;

	while (index < events->cpus.count && events->cpus.items[index] != cpu)
		index++;
	return index;
}

/* A stream reads what is left in them before it lets go too. */
static void drop_rings_of(struct hc_events *events, size_t index)
{
	for (size_t at = events->rings.count; at-- > 0;) {
		struct hc_ring *ring = events->rings.items[at];

		if (ring->cpu != events->cpus.items[index])
			continue;
		array_for_each(event, &events->list)
			ring_remove_writers(ring, *event);
		array_remove(&events->rings, at, 1);
		hc_ring_unref(ring);
	}
	for (uint64_t key = index * 2; key < index * 2 + 2; key++)
		hc_ring_unref(map_remove(&events->own_rings, key));
}

void events_close_cpu(struct hc_events *events, size_t index)
{
	array_for_each(event, &events->list)
		event_set_enabled_on(*event, index, false, NULL);
	drop_rings_of(events, index);
	array_for_each(event, &events->list)
		event_close_on(*event, index);
}

void events_truncate(struct hc_events *events, size_t count)
{
	while (events->list.count > count)
		event_unref(events->list.items[--events->list.count]);
	events->refused = NULL;
}

struct hc_event *hc_events_add(struct hc_events *events, const struct perf_event_attr *attr,
			       const char *name, struct hc_error *error)
{
	if (events->cpus.count) {
		error_set(error, EBUSY, "cannot add %s: the list is open already", name);
		return NULL;
	}

	struct hc_event *event = event_new(attr, name, error);

	if (event && !array_append(&events->list, event)) {
		event_unref(event);
		error_memory(error);
		return NULL;
	}
	return event;
}

size_t hc_events_count(const struct hc_events *events)
{
	return events->list.count;
}

struct hc_event *hc_events_at(const struct hc_events *events, size_t index)
{
	return index < events->list.count ? events->list.items[index] : NULL;
}

/* A group follows its leader. */
static int set_enabled(struct hc_events *events, bool enabled, struct hc_error *error)
{
	events->is_enabled = enabled;
	array_for_each(event, &events->list)
		if ((*event)->leader == *event && event_set_enabled(*event, enabled, error) < 0)
			return -1;
	return 0;
}

int hc_events_enable(struct hc_events *events, struct hc_error *error)
{
	return set_enabled(events, true, error);
}

int hc_events_disable(struct hc_events *events, struct hc_error *error)
{
	array_for_each(ring, &events->rings)
		(*ring)->stopped = true;
	return set_enabled(events, false, error);
}
