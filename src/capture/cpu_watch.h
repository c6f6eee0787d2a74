/*
 * Finds the CPUs that have come online. The kernel ends the events of a CPU that goes offline, as
 * all but one do at a suspend. It tells nobody, and does not bring them back with the CPU.
 */
#pragma once

#include <hindcast/stream.h>

#include "base/buffer.h"
#include "capture/events.h"

struct watched_cpu {
	int cpu;
	int sentinel[2]; /* or -1 */
	uint64_t since;  /* events opened on it before this are dead; 0 if that is not known */
};

/* All zeroes until it is started. */
struct cpu_watch {
	ARRAY(struct watched_cpu) online;
	uint64_t changed; /* the latest `since` */
	uint64_t looked;
	uint64_t looked_before;
	unsigned missed; /* how many CPUs were online and unwatched between those two looks */

	bool has_sentinels;
	int list;
	int announcements;
	struct buffer text;
	cpu_list listed;
};

/* Call it before opening the events. Those that follow threads survive, and need no sentinels. */
void cpu_watch_start(struct cpu_watch *watch, bool for_threads);
void cpu_watch_free(struct cpu_watch *watch);

/* Never waits. */
void cpu_watch_look(struct cpu_watch *watch);

/* Looks if the last look was long enough ago, and returns whether it did. */
bool cpu_watch_tick(struct cpu_watch *watch);

/* Whether an open list should be running on that CPU, and is not. */
bool cpu_is_lacking(const struct watched_cpu *cpu, const struct hc_events *events);

/*
 * Extends an open list to the CPUs that it lacks, and adds the new rings to `stream`, which may be
 * NULL and must be between passes. After a failure the next call tries again.
 */
int cpu_watch_extend(const struct cpu_watch *watch, struct hc_events *events,
		     struct hc_stream *stream, struct hc_error *error);
