/* The reader of counters.bpf.c. */
#include <bpf/bpf.h>
#include <malloc.h>
#include <sys/ioctl.h>

#include "collect/counters/attribution.h"
#include "host/procfs.h"

#include "bpf/counters.skel.h"

struct in_kernel {
	struct attribution attribution;
	struct counters_bpf *program;
	struct ring_buffer *wakeups;
	uint32_t generation;
	ARRAY(struct charge_key) keys;
};

static void flush(struct in_kernel *self)
{
	__u64 argument = self->generation;

	array_for_each(cpu, &self->attribution.plan->cpus) {
		LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &argument,
			    .ctx_size_in = sizeof(argument), .flags = BPF_F_TEST_RUN_ON_CPU,
			    .cpu = (__u32)*cpu);

		/* It fails for a CPU that has gone offline, and so has stopped counting. */
		bpf_prog_test_run_opts(bpf_program__fd(self->program->progs.flush), &run);
	}
}

static int watch(struct attribution *attribution, pid_t pid, bool on, struct hc_error *error)
{
	struct in_kernel *self = (struct in_kernel *)attribution;
	int watched = bpf_map__fd(self->program->maps.watched);

	if (!on)
		bpf_map_delete_elem(watched, &pid);
	else if (bpf_map_update_elem(watched, &pid, &(__u8){ 1 }, BPF_ANY) < 0)
		return error_set(error, E2BIG, "more than %d processes are watched; name fewer",
				 MOST_WATCHED_TASKS);
	flush(self);
	return 0;
}

static void attend(struct attribution *attribution)
{
	struct in_kernel *self = (struct in_kernel *)attribution;

	ring_buffer__consume(self->wakeups);
	flush(self);
}

static void take_charges(struct in_kernel *self, uint32_t generation)
{
	const struct attribution_plan *plan = self->attribution.plan;
	int charges = bpf_map__fd(self->program->maps.charges);
	struct charge_key key;
	struct charge charge;

	/* A walk starts again from the top when its key is deleted, so the keys come first. */
	self->keys.count = 0;
	for (const void *previous = NULL; bpf_map_get_next_key(charges, previous, &key) == 0;
	     previous = &key)
		if (key.generation == generation && self->keys.count < MOST_CHARGES)
			self->keys.items[self->keys.count++] = key;
	array_for_each(old, &self->keys)
		if (bpf_map_lookup_elem(charges, old, &charge) == 0 &&
		    bpf_map_delete_elem(charges, old) == 0 && old->cgroup)
			plan->charge(plan->context, old->cgroup, old->pid, &charge);
}

static void collect(struct attribution *attribution, struct readings_writer *writer)
{
	struct in_kernel *self = (struct in_kernel *)attribution;
	const struct attribution_plan *plan = attribution->plan;
	struct counters_bpf__bss *shared = self->program->bss;
	uint32_t old = self->generation;

	self->generation = !old;
	flush(self);
	take_charges(self, old);
	plan->charge(plan->context, 0, 0, &(struct charge){ .counts = shared->spilled[old] });
	readings_writer_add_loss(writer, LOSS_UNATTRIBUTED_COUNTS, shared->spills[old]);
	shared->spilled[old] = (struct counts){ 0 };
	shared->spills[old] = 0;
}

static void close_in_kernel(struct attribution *attribution)
{
	struct in_kernel *self = (struct in_kernel *)attribution;

	ring_buffer__free(self->wakeups);
	counters_bpf__destroy(self->program);
	array_free(&self->keys);
	free(self);
}

static int open_on_cpu(struct in_kernel *self, int cpu, struct hc_error *error)
{
	struct attribution *attribution = &self->attribution;
	const struct attribution_plan *plan = attribution->plan;
	int descriptors[MOST_COUNTERS];

	for (size_t index = 0; index < plan->event_count; index++) {
		const struct hc_event *event = plan->events[index];
		struct perf_event_attr attr = attribution_counting(event);
		__u32 slot = (__u32)((size_t)cpu * plan->event_count + index);
		int group = -1;

		for (size_t earlier = 0; earlier < index; earlier++)
			if (plan->events[earlier] == event->leader)
				group = MAX(descriptors[earlier], -1);
		attr.disabled = group < 0;
		descriptors[index] = attribution_open_counter(&attribution->opened, event, &attr,
							      cpu, group, error);
		if (descriptors[index] == NO_SUCH_COUNTER)
			continue;
		if (descriptors[index] < 0)
			return -1;
		if (bpf_map_update_elem(bpf_map__fd(self->program->maps.counters), &slot,
					&descriptors[index], BPF_ANY) < 0)
			return error_system(error, "BPF cannot read %s", event->name);
		attribution->available |= 1U << index;
	}
	/* A counter that joins a running group may not start until the group next does. */
	for (size_t index = 0; index < plan->event_count; index++)
		if (descriptors[index] >= 0 &&
		    ioctl(descriptors[index], PERF_EVENT_IOC_ENABLE, 0) < 0)
			return error_system(error, "cannot start %s", plan->events[index]->name);
	return 0;
}

static int ignore_ring(void *context UNUSED, void *record UNUSED, size_t size UNUSED)
{
	return 0;
}

static enum counter_way way_of(const struct attribution_plan *plan, const struct hc_event *event)
{
	/* A group is on the hardware as a whole, or not at all. */
	for (size_t index = 0; index < plan->event_count; index++) {
		const struct hc_event *member = plan->events[index];

		if (member->leader == event->leader && member->attr.type != PERF_TYPE_SOFTWARE &&
		    member->attr.type != PERF_TYPE_TRACEPOINT)
			return COUNTER_TIMED;
	}
	return event_is_clock(&event->attr) ? COUNTER_CLOCK : COUNTER_PLAIN;
}

static int load(struct in_kernel *self, struct hc_error *error)
{
	const struct attribution_plan *plan = self->attribution.plan;
	size_t slots = (size_t)(*array_last(&plan->cpus) + 1) * plan->event_count;

	libbpf_set_print(NULL);
	if (!(self->program = counters_bpf__open()))
		return error_system(error, "cannot open the BPF program");
	self->program->rodata->counter_count = (__u32)plan->event_count;
	for (size_t index = 0; index < plan->event_count; index++)
		self->program->rodata->ways[index] = way_of(plan, plan->events[index]);
	self->program->rodata->on_version_1 = plan->hierarchy->mount.version == 1;
	self->program->rodata->by_task = plan->by_task;
	bpf_map__set_max_entries(self->program->maps.counters, (__u32)slots);
	bpf_map__set_max_entries(self->program->maps.wakeups, (__u32)sysconf(_SC_PAGESIZE));
	if (counters_bpf__load(self->program) < 0 ||
	    !(self->wakeups = ring_buffer__new(bpf_map__fd(self->program->maps.wakeups),
					       ignore_ring, NULL, NULL)))
		return error_system(error, "cannot load the BPF program");
	/* libbpf has just freed its copy of the kernel's types, which is megabytes. */
	malloc_trim(0);
	return 0;
}

static int start(struct in_kernel *self, struct hc_error *error)
{
	const struct attribution_plan *plan = self->attribution.plan;

	if (plan->by_task && !procfs_has_host_pids())
		return error_set(error, ENOTSUP, "BPF sees the host's pids, and we do not");
	if (!array_reserve(&self->keys, MOST_CHARGES))
		return error_memory(error);
	if (load(self, error) < 0)
		return -1;
	array_for_each(cpu, &plan->cpus)
		if (open_on_cpu(self, *cpu, error) < 0)
			return -1;
	if (counters_bpf__attach(self->program) < 0)
		return error_system(error, "cannot attach the BPF program");
	self->attribution.descriptor = ring_buffer__epoll_fd(self->wakeups);
	flush(self);
	return 0;
}

struct attribution *attribution_open_bpf(const struct attribution_plan *plan,
					 struct hc_error *error)
{
	static const struct attribution_operations operations = { watch, attend, collect,
								  close_in_kernel };
	struct in_kernel *self = allocate(sizeof(*self), error);

	if (!self)
		return NULL;
	self->attribution = (struct attribution){ &operations, plan, .descriptor = -1 };
	if (start(self, error) < 0) {
		attribution_close(&self->attribution);
		return NULL;
	}
	return &self->attribution;
}
