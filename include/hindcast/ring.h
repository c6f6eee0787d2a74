/*
 * The buffers that the kernel writes records to. A forward ring drops new records when it is full,
 * and counts them. An event with `write_backward` needs a backward ring, which overwrites old ones.
 */
#ifndef HINDCAST_RING_H
#define HINDCAST_RING_H

#include <stddef.h>

#include <hindcast/events.h>

struct hc_ring;

/* How hc_events_map() goes about it. `index` counts the list's CPUs from 0. */
struct hc_map_options {
	size_t size;   /* of this struct */
	size_t pages;  /* of data in each ring, a power of two; by default 512 KiB worth */
	void *context; /* for the three functions below */

	/* Hears of each CPU before its events are given rings. */
	void (*begin)(void *context, size_t index, int cpu);

	/*
	 * The ring for an event on a CPU, or NULL to fail. The list takes its own reference. Events
	 * can share a ring, also across lists, if they have the same CPU, clock and direction.
	 * By default, hc_events_ring().
	 */
	struct hc_ring *(*choose)(void *context, struct hc_events *events, struct hc_event *event,
				  size_t index, struct hc_error *error);

	/* Maps a ring the first time that it is chosen. By default, hc_ring_map(). */
	int (*map)(void *context, struct hc_ring *ring, int descriptor, size_t pages,
		   struct hc_error *error);
};

/* Gives every open event a ring. `options` may be NULL. After a failure the events are closed. */
HC_API int hc_events_map(struct hc_events *events, const struct hc_map_options *options,
			 struct hc_error *error);

/* The list's own ring for that CPU and the event's direction. Borrowed. */
HC_API struct hc_ring *hc_events_ring(struct hc_events *events, struct hc_event *event,
				      size_t index, struct hc_error *error);

/* A ring for `choose` to return. It takes its CPU and direction from its first event. */
HC_API struct hc_ring *hc_ring_new(struct hc_error *error);
HC_API void hc_ring_unref(struct hc_ring *ring);

/* For `map` to call, perhaps with another size. */
HC_API int hc_ring_map(struct hc_ring *ring, int descriptor, size_t pages, struct hc_error *error);

#endif
