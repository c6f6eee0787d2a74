#include "collect/cgroups/gauge_table.h"

#include <string.h>

#include "base/clock.h"

#define SUMMED CHUNK_MEASURE_INCLUSIVE
#define WHOLE CHUNK_MEASURE_WHOLE
#define BLKIO_BYTES "blkio.throttle.io_service_bytes_recursive"

/* The shapes that the kernel's files have. */
/* clang-format off */
#define NUMBER(file) { file, "", "", 1 }
#define KEY(file, start, scale) { file, start, " ", scale }
#define DEVICES(file, mark) { file, "", mark, 1 }
#define PRESSURE(file, start) { file, start, "total=", MICROSECOND }
/* clang-format on */

const struct gauge_info gauge_measures[GAUGE_VALUE_COUNT] = {
	[GAUGE_CPU_USAGE] = { MEASURE_CPU_USAGE, CHUNK_UNIT_NANOSECONDS, SUMMED,
			      .v2 = { KEY("cpu.stat", "usage_usec ", MICROSECOND) },
			      .v1 = { NUMBER("cpuacct.usage") },
			      .metric = "container_cpu_usage_seconds_total",
			      .help = "CPU time used.", .title = "cpu", .showing = SHOW_BOTH,
			      .trigger = GAUGE_TRIGGERS },
	[GAUGE_CPU_USER] = { MEASURE_CPU_USER, CHUNK_UNIT_NANOSECONDS, SUMMED,
			     .v2 = { KEY("cpu.stat", "user_usec ", MICROSECOND) },
			     .v1 = { NUMBER("cpuacct.usage_user") },
			     .metric = "container_cpu_user_seconds_total",
			     .help = "CPU time in user mode." },
	[GAUGE_CPU_SYSTEM] = { MEASURE_CPU_SYSTEM, CHUNK_UNIT_NANOSECONDS, SUMMED,
			       .v2 = { KEY("cpu.stat", "system_usec ", MICROSECOND) },
			       .v1 = { NUMBER("cpuacct.usage_sys") },
			       .metric = "container_cpu_system_seconds_total",
			       .help = "CPU time in the kernel." },
	[GAUGE_CPU_THROTTLED] = { MEASURE_CPU_THROTTLED, CHUNK_UNIT_NANOSECONDS, WHOLE,
				  .v2 = { KEY("cpu.stat", "throttled_usec ", MICROSECOND) },
				  .v1 = { KEY("cpu.stat", "throttled_time ", 1) },
				  .metric = "container_cpu_cfs_throttled_seconds_total",
				  .help = "Time held back by the CPU quota.", .title = "throttled",
				  .showing = SHOW_TOTAL, .trigger = GAUGE_TRIGGERS },
	[GAUGE_CPU_PERIODS] = { MEASURE_CPU_PERIODS, CHUNK_UNIT_COUNT, WHOLE,
				.v2 = { KEY("cpu.stat", "nr_periods ", 1) },
				.v1 = { KEY("cpu.stat", "nr_periods ", 1) },
				.metric = "container_cpu_cfs_periods_total",
				.help = "Periods of the CPU quota that have passed." },
	[GAUGE_CPU_THROTTLED_PERIODS] = { MEASURE_CPU_THROTTLED_PERIODS, CHUNK_UNIT_COUNT, WHOLE,
					  .v2 = { KEY("cpu.stat", "nr_throttled ", 1) },
					  .v1 = { KEY("cpu.stat", "nr_throttled ", 1) },
					  .metric = "container_cpu_cfs_throttled_periods_total",
					  .help = "Periods in which the CPU quota ran out." },
	[GAUGE_MEMORY] = { MEASURE_MEMORY, CHUNK_UNIT_BYTES, SUMMED | CHUNK_MEASURE_LEVEL,
			   .v2 = { NUMBER("memory.current") },
			   .v1 = { NUMBER("memory.usage_in_bytes") },
			   .metric = "container_memory_usage_bytes",
			   .help = "Memory in use, the page cache included.", .title = "memory",
			   .showing = SHOW_TOTAL },
	[GAUGE_IO_READ] = { MEASURE_IO_READ, CHUNK_UNIT_BYTES, SUMMED,
			    .v2 = { DEVICES("io.stat", " rbytes=") },
			    .v1 = { DEVICES(BLKIO_BYTES, " Read ") },
			    .metric = "container_fs_reads_bytes_total",
			    .help = "Bytes read from block devices.", .title = "read",
			    .showing = SHOW_TOTAL },
	[GAUGE_IO_WRITTEN] = { MEASURE_IO_WRITTEN, CHUNK_UNIT_BYTES, SUMMED,
			       .v2 = { DEVICES("io.stat", " wbytes=") },
			       .v1 = { DEVICES(BLKIO_BYTES, " Write ") },
			       .metric = "container_fs_writes_bytes_total",
			       .help = "Bytes written to block devices.", .title = "written",
			       .showing = SHOW_TOTAL },
	[GAUGE_CPU_PRESSURE] = { MEASURE_CPU_PRESSURE, CHUNK_UNIT_NANOSECONDS, WHOLE,
				 .v2 = { PRESSURE("cpu.pressure", "some ") },
				 .metric = "container_pressure_cpu_waiting_seconds_total",
				 .help = "Time in which some task waited for a CPU.",
				 .title = "psi-cpu", .showing = SHOW_SHARE,
				 .trigger = GAUGE_TRIGGERS_BELOW_100 },
	[GAUGE_MEMORY_PRESSURE] = { MEASURE_MEMORY_PRESSURE, CHUNK_UNIT_NANOSECONDS, WHOLE,
				    .v2 = { PRESSURE("memory.pressure", "some ") },
				    .metric = "container_pressure_memory_waiting_seconds_total",
				    .help = "Time in which some task waited for memory.",
				    .title = "psi-mem", .showing = SHOW_SHARE,
				    .trigger = GAUGE_TRIGGERS_BELOW_100 },
	[GAUGE_IO_PRESSURE] = { MEASURE_IO_PRESSURE, CHUNK_UNIT_NANOSECONDS, WHOLE,
				.v2 = { PRESSURE("io.pressure", "some ") },
				.metric = "container_pressure_io_waiting_seconds_total",
				.help = "Time in which some task waited for I/O.",
				.title = "psi-io", .showing = SHOW_SHARE,
				.trigger = GAUGE_TRIGGERS_BELOW_100 },
	[GAUGE_CPU_PRESSURE_FULL] = { MEASURE_CPU_PRESSURE_FULL, CHUNK_UNIT_NANOSECONDS, WHOLE,
				      .v2 = { PRESSURE("cpu.pressure", "full ") },
				      .metric = "container_pressure_cpu_stalled_seconds_total",
				      .help = "Time in which all tasks waited for a CPU." },
	[GAUGE_MEMORY_PRESSURE_FULL] = { MEASURE_MEMORY_PRESSURE_FULL, CHUNK_UNIT_NANOSECONDS,
					 WHOLE, .v2 = { PRESSURE("memory.pressure", "full ") },
					 .metric =
						 "container_pressure_memory_stalled_seconds_total",
					 .help = "Time in which all tasks waited for memory." },
	[GAUGE_IO_PRESSURE_FULL] = { MEASURE_IO_PRESSURE_FULL, CHUNK_UNIT_NANOSECONDS, WHOLE,
				     .v2 = { PRESSURE("io.pressure", "full ") },
				     .metric = "container_pressure_io_stalled_seconds_total",
				     .help = "Time in which all tasks waited for I/O." },
	[GAUGE_OOM_KILLS] = { MEASURE_OOM_KILLS, CHUNK_UNIT_COUNT, SUMMED,
			      .v2 = { KEY("memory.events", "oom_kill ", 1) },
			      .v1 = { KEY("memory.oom_control", "oom_kill ", 1) },
			      .metric = "container_oom_events_total",
			      .help = "Processes that an OOM killer ended.", .title = "oom-kills",
			      .showing = SHOW_IF_ANY },
	[GAUGE_OOM_EVENTS] = { MEASURE_OOM_EVENTS, CHUNK_UNIT_COUNT, WHOLE,
			       .v2 = { KEY("memory.events.local", "oom ", 1) },
			       .metric = "hindcast_memory_limit_ooms_total",
			       .help = "Times that the cgroup's own memory limit ran out." },
	/* The limit on memory plus swap is tried first, and a hit on it has a file of its own. */
	[GAUGE_MEMORY_LIMIT_HITS] = { MEASURE_MEMORY_LIMIT_HITS, CHUNK_UNIT_COUNT, WHOLE,
				      .v2 = { KEY("memory.events.local", "max ", 1),
					      KEY("memory.events.local", "high ", 1) },
				      .v1 = { NUMBER("memory.failcnt"),
					      NUMBER("memory.memsw.failcnt") },
				      .metric = "hindcast_memory_limit_hits_total",
				      .help = "Times that the cgroup met its own memory limit." },
	[GAUGE_REFAULTS] = { MEASURE_REFAULTS, CHUNK_UNIT_COUNT, SUMMED,
			     .v2 = { KEY("memory.stat", "workingset_refault_", 1) },
			     .v1 = { KEY("memory.stat", "total_workingset_refault_", 1) },
			     .metric = "hindcast_memory_refaults_total",
			     .help = "Pages that were evicted and then needed again." },
	[GAUGE_WATERMARK] = { .v2 = { NUMBER("memory.peak") },
			      .v1 = { NUMBER("memory.max_usage_in_bytes") } },
	[GAUGE_MEMORY_MAX] = { .v2 = { NUMBER("memory.max") },
			       .v1 = { NUMBER("memory.limit_in_bytes") } },
	[GAUGE_MEMORY_HIGH] = { .v2 = { NUMBER("memory.high") } },
	[GAUGE_POPULATED] = { .v2 = { KEY("cgroup.events", "populated ", 1) } },
};

const struct gauge_info *gauge_find(const char *name)
{
	for (size_t gauge = 0; gauge < GAUGE_COUNT; gauge++)
		if (strcmp(gauge_measures[gauge].name, name) == 0)
			return &gauge_measures[gauge];
	return NULL;
}
