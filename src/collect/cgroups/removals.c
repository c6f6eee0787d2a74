#include "collect/cgroups/removals.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <malloc.h>

#include "collect/cgroups/removals_abi.h"
#include "host/cpus.h"

#include "bpf/removals.skel.h"

struct removals {
	struct removals_bpf *program;
	struct ring_buffer *ring;
	removal_reader *read;
	void *context;
	bool *known_cpus;     /* for each possible one, whether the program can read its times */
	bool checked_cpus;    /* in this collection */
	bool times_are_whole; /* no CPU was new at that check */
};

/* Returns whether the program knew every CPU that is online already. */
static bool learn_cpus(struct removals *removals)
{
	cpu_list online = { 0 };
	bool knew_all = cpu_list_online(&online, NULL) == 0;

	array_for_each(cpu, &online) {
		LIBBPF_OPTS(bpf_test_run_opts, run, .flags = BPF_F_TEST_RUN_ON_CPU,
			    .cpu = (__u32)*cpu);
		int program = bpf_program__fd(removals->program->progs.learn_offset);

		if (run.cpu >= removals->program->rodata->cpu_count || removals->known_cpus[*cpu])
			continue;
		knew_all = false;
		removals->known_cpus[*cpu] =
			bpf_prog_test_run_opts(program, &run) == 0 && run.retval;
	}
	array_free(&online);
	return knew_all;
}

static void set(struct gauge_values *values, enum gauge gauge, uint64_t value)
{
	values->of[gauge] = value;
	values->present |= GAUGE_BIT(gauge);
}

/* As the kernel does, divides the exact time in the ratio of the ticks. */
static void set_times(struct gauge_values *values, const struct removal_record *record)
{
	uint64_t ticks_ns = record->user_ticks_ns + record->system_ticks_ns;
	uint64_t system_ns = (uint64_t)((unsigned __int128)record->usage_ns *
					record->system_ticks_ns / MAX(ticks_ns, 1));

	if (record->parts & REMOVAL_CPU_USAGE)
		set(values, GAUGE_CPU_USAGE, record->usage_ns);
	if (record->parts & REMOVAL_CPU_TICKS) {
		set(values, GAUGE_CPU_USER, record->usage_ns - system_ns);
		set(values, GAUGE_CPU_SYSTEM, system_ns);
	}
}

static int take_record(void *context, void *data, size_t size UNUSED)
{
	struct removals *removals = context;
	const struct removal_record *record = data;
	struct removal removal = { record->id, record->path, .time = record->time };
	struct gauge_values *values = &removal.values;

	if (!removals->checked_cpus)
		removals->times_are_whole = learn_cpus(removals);
	removals->checked_cpus = true;
	if (removals->times_are_whole)
		set_times(values, record);
	if (record->parts & REMOVAL_THROTTLING) {
		set(values, GAUGE_CPU_THROTTLED, record->throttled_ns);
		set(values, GAUGE_CPU_PERIODS, record->periods);
		set(values, GAUGE_CPU_THROTTLED_PERIODS, record->throttled_periods);
	}
	if (record->parts & REMOVAL_MEMORY) {
		set(values, GAUGE_WATERMARK, record->watermark_pages * (uint64_t)getpagesize());
		set(values, GAUGE_OOM_KILLS, record->oom_kills);
		set(values, GAUGE_MEMORY_LIMIT_HITS, record->limit_hits);
		if (!record->on_version_1)
			set(values, GAUGE_OOM_EVENTS, record->oom_events);
	}
	values->from_v1 = record->on_version_1 ? values->present : 0;
	removals->read(&removal, removals->context);
	return 0;
}

static bool load(struct removals *removals)
{
	int cpu_count = libbpf_num_possible_cpus();

	libbpf_set_print(NULL);
	if (cpu_count <= 0 || !(removals->known_cpus = calloc((size_t)cpu_count, sizeof(bool))) ||
	    !(removals->program = removals_bpf__open()))
		return false;

	struct removals_bpf *program = removals->program;

	program->rodata->cpu_count = (__u32)cpu_count;
	bpf_map__set_max_entries(program->maps.cpu_offsets, (__u32)cpu_count);
	if (removals_bpf__load(program) < 0 ||
	    !(removals->ring = ring_buffer__new(bpf_map__fd(program->maps.records), take_record,
						removals, NULL)))
		return false;
	learn_cpus(removals);
	return removals_bpf__attach(program) == 0;
}

struct removals *removals_start(removal_reader *read, void *context)
{
	struct removals *removals = malloc(sizeof(*removals));

	if (!removals)
		return NULL;
	*removals = (struct removals){ .read = read, .context = context };
	if (!load(removals))
		removals_stop(TAKE(removals));
	/* libbpf has just freed its copy of the kernel's types, which is megabytes. */
	malloc_trim(0);
	return removals;
}

void removals_stop(struct removals *removals)
{
	if (!removals)
		return;
	ring_buffer__free(removals->ring);
	removals_bpf__destroy(removals->program);
	free(removals->known_cpus);
	free(removals);
}

void removals_collect(struct removals *removals)
{
	removals->checked_cpus = false;
	ring_buffer__consume(removals->ring);
}
