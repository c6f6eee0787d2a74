/* What the files of one cgroup say, on whichever mix of versions the host has. */
#pragma once

#include "collect/cgroups/blkio_check.h"
#include "collect/cgroups/gauge_table.h"
#include "monitor/readings_writer.h"

typedef uint64_t gauge_set;

_Static_assert(GAUGE_VALUE_COUNT < 8 * sizeof(gauge_set), "a gauge_set needs a bit for each gauge");

#define GAUGE_BIT(gauge) ((gauge_set)1 << (gauge))

#define ALL_GAUGES (GAUGE_BIT(GAUGE_VALUE_COUNT) - 1)
#define CPU_TIMES                                                                               \
	(GAUGE_BIT(GAUGE_CPU_USAGE) | GAUGE_BIT(GAUGE_CPU_USER) | GAUGE_BIT(GAUGE_CPU_SYSTEM) | \
	 GAUGE_BIT(GAUGE_CPU_PRESSURE) | GAUGE_BIT(GAUGE_CPU_PRESSURE_FULL))
#define THROTTLING                                                       \
	(GAUGE_BIT(GAUGE_CPU_THROTTLED) | GAUGE_BIT(GAUGE_CPU_PERIODS) | \
	 GAUGE_BIT(GAUGE_CPU_THROTTLED_PERIODS))
#define IO_BYTES (GAUGE_BIT(GAUGE_IO_READ) | GAUGE_BIT(GAUGE_IO_WRITTEN))
/* These grow in no cgroup unless they grow in its parent, and mostly they do not. */
#define RARE_STALLS                                                                 \
	(GAUGE_BIT(GAUGE_MEMORY_PRESSURE) | GAUGE_BIT(GAUGE_MEMORY_PRESSURE_FULL) | \
	 GAUGE_BIT(GAUGE_IO_PRESSURE) | GAUGE_BIT(GAUGE_IO_PRESSURE_FULL))
#define LIMIT_EVENTS (GAUGE_BIT(GAUGE_OOM_EVENTS) | GAUGE_BIT(GAUGE_MEMORY_LIMIT_HITS))

static inline bool gauge_set_has(gauge_set set, size_t gauge)
{
	return set & GAUGE_BIT(gauge);
}

enum controller {
	CONTROLLER_CPUACCT,
	CONTROLLER_CPU,
	CONTROLLER_MEMORY,
	CONTROLLER_BLKIO,
	CONTROLLER_COUNT
};

struct cgroup_files {
	const struct hierarchy *hierarchy;
	/* Of version 1. There, the cgroup with the same path is taken to be the same one. */
	struct cgroup_hierarchy controllers[CONTROLLER_COUNT];
	const char *proc;
	struct buffer text;
	struct blkio_check blkio;
	device_bytes_list
		devices; /* from the last file of I/O, whose gauges are their plain sums */
};

struct gauge_values {
	uint64_t of[GAUGE_VALUE_COUNT];
	gauge_set present;
	gauge_set from_v1; /* of those, the ones from another hierarchy */
};

/* Fills in a zeroed struct. Borrows the hierarchy and `proc`. */
int cgroup_files_open(struct cgroup_files *files, const struct hierarchy *hierarchy,
		      const char *proc, struct hc_error *error);
void cgroup_files_close(struct cgroup_files *files);

/* Reads the files that hold the gauges in `wanted`. False if the cgroup has gone or cannot be read.
 */
bool cgroup_files_read(struct cgroup_files *files, const struct cgroup_node *cgroup,
		       gauge_set wanted, struct gauge_values *values);

/* The OOM kills on the whole host since it booted. False if that cannot be read. */
bool cgroup_files_read_host_kills(struct cgroup_files *files, uint64_t *kills);

/* Is called at each reading. False if version 1 may be leaving out some I/O. */
bool cgroup_files_count_all_io(struct cgroup_files *files, struct block_devices *devices);

/* One value, from no more files than it takes. False if the cgroup has no such value. */
bool cgroup_files_read_one(struct cgroup_files *files, const struct cgroup_node *cgroup,
			   enum gauge gauge, uint64_t *value);
