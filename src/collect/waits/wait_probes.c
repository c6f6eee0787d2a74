#include "collect/waits/wait_probes.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <malloc.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/row_set.h"
#include "base/units.h"
#include "bpf/refusal.h"
#include "host/procfs.h"

#include "bpf/waits.skel.h"

enum {
	BATCH_LENGTH = 256,
	THREAD_LIMIT = 32768,
};

struct wait_probes {
	struct waits_bpf *program;
	struct ring_buffer *ring;
	wait_report_reader *read;
	void *context;
	/* The overflows that have been told of. */
	struct overflows {
		uint64_t service;
		uint64_t counts[OVERFLOW_COUNT];
	} told;
	ROW_SET(struct overflows) told_by_service;
};

/* A power of two that grows with the CPUs, between two bounds. */
static uint32_t scaled(uint32_t for_each_cpu, uint32_t least, uint32_t most)
{
	uint64_t wanted = (uint64_t)for_each_cpu * (uint64_t)MAX(libbpf_num_possible_cpus(), 1);

	while (least < wanted && least < most)
		least *= 2;
	return least;
}

static void size_maps(struct waits_bpf *program, uint32_t threads)
{
	uint32_t sums = scaled(1024, 8192, 65536);
	uint32_t stacks = scaled(512, 8192, 65536);

	program->rodata->room[ROOM_FOR_SUMS] = sums / 3 * 2;
	program->rodata->room[ROOM_FOR_CONTENDERS] = sums / 3;
	program->rodata->room[ROOM_FOR_STACKS] = stacks / 4;
	program->rodata->room[ROOM_FOR_REPORTS] = scaled(512, 8192, 32768);
	program->rodata->thread_limit = threads;
	bpf_map__set_max_entries(program->maps.threads, threads);
	bpf_map__set_max_entries(program->maps.even_sums, sums);
	bpf_map__set_max_entries(program->maps.odd_sums, sums);
	bpf_map__set_max_entries(program->maps.stacks, stacks);
	bpf_map__set_max_entries(program->maps.throttles, scaled(512, 2048, 65536));
	bpf_map__set_max_entries(program->maps.services, scaled(512, 4096, 65536));
	bpf_map__set_max_entries(program->maps.usages, scaled(512, 2048, 65536));
	bpf_map__set_max_entries(program->maps.reports,
				 scaled(4 * threads, 64 * threads, 512 * threads));
	bpf_map__set_max_entries(program->maps.logs, (uint32_t)libbpf_num_possible_cpus());
}

/* No probe tells this, short of loading the program twice. */
static bool iterators_can_sleep(void)
{
	struct utsname system;

	return uname(&system) == 0 && strverscmp(system.release, "5.18") >= 0;
}

static int pass_report(void *context, void *record, size_t size)
{
	struct wait_probes *probes = context;
	struct wait_report report = { 0 };

	memcpy(&report, record, MIN(size, sizeof(report)));
	probes->read(&report, probes->context);
	return 0;
}

static int start(struct wait_probes *probes, const struct wait_options *options,
		 struct hc_error *error)
{
	if (!procfs_has_host_pids())
		return error_set(
			error, ENOTSUP,
			"BPF sees the host's pids and this process does not; run it in the "
			"host's pid namespace");

	libbpf_set_print(NULL);

	struct waits_bpf *program = probes->program = waits_bpf__open();

	if (!program)
		return bpf_explain_refusal(error);
	size_maps(program, options->thread_limit ?: THREAD_LIMIT);
	program->rodata->threshold = options->threshold_ns;
	program->rodata->perf_event_on_v1 = options->perf_event_on_v1;
	program->rodata->layout_is_split = options->layout_is_split;
	program->rodata->kernel_ranges = options->kernel_ranges;
	program->rodata->scan_may_sleep = iterators_can_sleep();
	if (program->rodata->scan_may_sleep)
		bpf_program__set_flags(program->progs.scan_tasks, BPF_F_SLEEPABLE);
	program->bss->anchor = options->anchor;
	if (waits_bpf__load(program) < 0 ||
	    !(probes->ring = ring_buffer__new(bpf_map__fd(program->maps.reports), pass_report,
					      probes, NULL)))
		return bpf_explain_refusal(error);
	program->bss->period = clock_monotonic();
	if (waits_bpf__attach(program) < 0)
		return bpf_explain_refusal(error);
	/* libbpf has just freed its copy of the kernel's types, which is megabytes. */
	malloc_trim(0);
	return 0;
}

struct wait_probes *wait_probes_start(const struct wait_options *options, wait_report_reader *read,
				      void *context, struct hc_error *error)
{
	struct wait_probes *probes = allocate(sizeof(*probes), error);

	if (!probes)
		return NULL;
	probes->read = read;
	probes->context = context;
	probes->told_by_service.set = row_set_make(sizeof(struct overflows), sizeof(uint64_t));
	if (start(probes, options, error) < 0) {
		wait_probes_free(probes);
		return NULL;
	}
	return probes;
}

void wait_probes_free(struct wait_probes *probes)
{
	if (!probes)
		return;
	ring_buffer__free(probes->ring);
	waits_bpf__destroy(probes->program);
	row_set_free(&probes->told_by_service.set);
	free(probes);
}

void wait_probes_set_anchor(struct wait_probes *probes, uint64_t anchor)
{
	probes->program->bss->anchor = anchor;
}

void wait_probes_set_service(struct wait_probes *probes, uint64_t cgroup, uint64_t service)
{
	bpf_map_update_elem(bpf_map__fd(probes->program->maps.services), &cgroup, &service,
			    BPF_ANY);
}

uint64_t wait_probes_period(const struct wait_probes *probes)
{
	return probes->program->bss->period;
}

uint64_t wait_probes_turn(struct wait_probes *probes, uint64_t now)
{
	volatile __u64 *period = &probes->program->bss->period;
	uint64_t next = (now & ~UINT64_C(1)) | (~*period & 1);

	__atomic_store_n(period, next, __ATOMIC_SEQ_CST);
	return next;
}

void wait_probes_mark_settled(struct wait_probes *probes)
{
	probes->program->bss->settled = probes->program->bss->period;
}

void wait_probes_drain(struct wait_probes *probes)
{
	if (ring_buffer__consume(probes->ring) > 0)
		probes->program->bss->drains++;
}

int wait_probes_descriptor(const struct wait_probes *probes)
{
	return bpf_map__fd(probes->program->maps.reports);
}

void wait_probes_take_sums(struct wait_probes *probes, uint64_t period, wait_sum_reader *read,
			   void *context)
{
	int map = bpf_map__fd(period & 1 ? probes->program->maps.odd_sums
					 : probes->program->maps.even_sums);
	struct wait_sum_key keys[BATCH_LENGTH];
	struct wait_sum sums[BATCH_LENGTH];
	uint32_t position = 0;

	for (int result = 0; result == 0;) {
		uint32_t count = BATCH_LENGTH;

		result = bpf_map_lookup_and_delete_batch(map, &position, &position, keys, sums,
							 &count, NULL);
		if (result < 0 && errno != ENOENT)
			return;
		for (uint32_t index = 0; index < count; index++)
			read(&keys[index], &sums[index], context);
	}
}

bool wait_probes_read_thread(struct wait_probes *probes, uint64_t task, struct wait_thread *thread)
{
	return bpf_map_lookup_elem(bpf_map__fd(probes->program->maps.threads), &task, thread) == 0;
}

bool wait_probes_read_stack(struct wait_probes *probes, uint64_t key, struct wait_addresses *stack)
{
	return bpf_map_lookup_elem(bpf_map__fd(probes->program->maps.stacks), &key, stack) == 0;
}

bool wait_probes_read_log(struct wait_probes *probes, uint32_t cpu, struct wait_log *log)
{
	return bpf_map_lookup_elem(bpf_map__fd(probes->program->maps.logs), &cpu, log) == 0;
}

enum missed_switch wait_probes_check(struct wait_probes *probes, uint64_t task,
				     const struct wait_thread *thread)
{
	__u64 arguments[] = { task, thread->since };
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = sizeof(arguments));

	if (bpf_prog_test_run_opts(bpf_program__fd(probes->program->progs.check), &run) < 0)
		return MISSED_NOTHING;
	return run.retval;
}

/* A count that has shrunk is of a service that the kernel had forgotten in between. */
static uint64_t growth(uint64_t now, uint64_t before)
{
	return now >= before ? now - before : now;
}

void wait_probes_take_overflows(struct wait_probes *probes, wait_overflow_reader *read,
				void *context)
{
	int map = bpf_map__fd(probes->program->maps.usages);
	struct overflows host = { 0 };
	struct overflows named = { 0 };
	struct wait_usage usage;
	uint64_t service = 0;

	memcpy(host.counts, probes->program->bss->host_usage.overflows, sizeof(host.counts));
	if (memcmp(&host, &probes->told, sizeof(host)) == 0)
		return;

	struct row_set before = probes->told_by_service.set;

	probes->told_by_service.set = row_set_make(before.row_size, before.key_size);
	for (uint32_t left = bpf_map__max_entries(probes->program->maps.usages);
	     left && bpf_map_get_next_key(map, &service, &service) == 0; left--) {
		struct overflows now = { .service = service };
		uint32_t row = row_set_find(&before, &now);
		struct overflows told =
			row == ROW_NONE ? now : *(struct overflows *)row_set_at(&before, row);

		if (row_set_find(&probes->told_by_service.set, &now) != ROW_NONE ||
		    bpf_map_lookup_elem(map, &service, &usage) < 0)
			continue;
		for (enum wait_overflow which = 0; which < OVERFLOW_COUNT; which++) {
			uint64_t count = growth(usage.overflows[which], told.counts[which]);

			now.counts[which] = usage.overflows[which];
			named.counts[which] += count;
			if (count)
				read(service, which, count, context);
		}
		row_set_intern(&probes->told_by_service.set, &now);
	}
	row_set_free(&before);
	for (enum wait_overflow which = 0; which < OVERFLOW_COUNT; which++) {
		uint64_t told = probes->told.counts[which] + named.counts[which];

		if (host.counts[which] > told)
			read(0, which, host.counts[which] - told, context);
		probes->told.counts[which] = MAX(host.counts[which], told);
	}
}

bool wait_probes_threads_are_scarce(const struct wait_probes *probes)
{
	return threads_are_scarce(&probes->program->bss->host_usage,
				  probes->program->rodata->thread_limit);
}

uint64_t wait_probes_unseen_moves(const struct wait_probes *probes)
{
	return __atomic_load_n(&probes->program->bss->unseen_moves, __ATOMIC_RELAXED);
}

int wait_probes_scan(struct wait_probes *probes, bool all, struct buffer *tasks,
		     struct hc_error *error)
{
	AUTO_CLOSE int listing = bpf_iter_create(bpf_link__fd(probes->program->links.scan_tasks));

	probes->program->bss->scan_lists_all = all;
	if (listing < 0)
		return error_system(error, "cannot scan the tasks");
	return file_read_rest(listing, "the scan of tasks", 16 * MIB, tasks, error);
}
