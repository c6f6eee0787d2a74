/*
 * Without BPF: on each CPU the counters form one group, whose leader takes a sample of them all
 * just before each switch. What they gained since the last sample is the outgoing task's.
 */
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "base/reader.h"
#include "capture/ring.h"
#include "collect/counters/attribution.h"
#include "host/procfs.h"

/* A task that never switches is charged by a timer, which thus bounds the error at a move. */
#define TIMER_NS (5 * MILLISECOND)

enum {
	RING_PAGES = 128,
	MOST_TRANSLATIONS = 1 << 16
};

struct lane {
	struct hc_ring *ring;
	uint32_t members; /* a bit for each event in the group, after the leader and the timer */
	struct counts last;
	bool lost; /* switches are missing since the last sample */
};

struct switch_log {
	struct attribution attribution;
	ARRAY(struct lane) lanes;
	uint64_t lost;
	/* Where samples carry ids of another hierarchy than the one followed. */
	struct cgroup_layout layout;
	struct map translations; /* to ids, in place of pointers */
};

/* The two hierarchies are joined by path. A cgroup that only one has is charged to the root. */
static uint64_t translate(struct switch_log *self, uint64_t id)
{
	struct cgroup_node *root = self->attribution.plan->hierarchy->root;

	if (!cgroup_layout_is_split(&self->layout))
		return id;
	if (!map_get(&self->translations, id)) {
		if (self->translations.count >= MOST_TRANSLATIONS)
			map_free(&self->translations);
		map_put(&self->translations, id, (void *)(uintptr_t)root->id);
		cgroup_node_for_each(cgroup, root)
			if (!cgroup->removed)
				map_put(&self->translations,
					cgroup_id_of(&self->layout.sampled, cgroup->path),
					(void *)(uintptr_t)cgroup->id);
	}
	return (uintptr_t)map_get(&self->translations, id);
}

static uint64_t gain(__u64 *last, uint64_t now)
{
	uint64_t gained = now - MIN(now, *last);

	*last = now;
	return gained;
}

static void take_sample(struct switch_log *self, struct lane *lane, struct reader sample)
{
	const struct attribution_plan *plan = self->attribution.plan;
	struct charge charge = { 0 };
	pid_t pid = (pid_t)reader_u32(&sample);

	reader_bytes(&sample,
		     sizeof(uint32_t) + sizeof(uint64_t)); /* the thread, the group's size */

	uint64_t enabled_ns = reader_u64(&sample);
	uint64_t missed_ns = enabled_ns - reader_u64(&sample);

	reader_items(&sample, 2, sizeof(uint64_t)); /* the leader and the timer */
	for (size_t index = 0; index < plan->event_count; index++) {
		if (!(lane->members & 1U << index))
			continue;
		charge.counts.values[index] = gain(&lane->last.values[index], reader_u64(&sample));
		charge.counts.enabled_ns[index] = gain(&lane->last.enabled_ns[index], enabled_ns);
		charge.counts.missed_ns[index] = gain(&lane->last.missed_ns[index], missed_ns);
	}
	if (lane->lost)
		plan->charge(plan->context, 0, 0, &charge);
	else
		plan->charge(plan->context, translate(self, reader_u64(&sample)), MAX(pid, 0),
			     &charge);
	lane->lost = false;
}

static void drain(struct switch_log *self, struct lane *lane)
{
	struct hc_ring *ring = lane->ring;
	uint64_t position = ring->tail;

	if (ring_refresh(ring, NULL) < 0)
		return;
	for (const struct perf_event_header *header;
	     position < ring->head && (header = ring_record(ring, position));
	     position += header->size) {
		struct reader body = reader_make(header + 1, header->size - sizeof(*header));

		if (header->type == PERF_RECORD_SAMPLE) {
			take_sample(self, lane, body);
		} else if (header->type == PERF_RECORD_LOST) {
			reader_u64(&body);
			self->lost += reader_u64(&body);
			lane->lost = true;
		}
	}
	ring_release(ring, position);
}

static void attend(struct attribution *attribution)
{
	struct switch_log *self = (struct switch_log *)attribution;

	array_for_each(lane, &self->lanes)
		drain(self, lane);
}

static void collect(struct attribution *attribution, struct readings_writer *writer)
{
	struct switch_log *self = (struct switch_log *)attribution;

	attend(attribution);
	readings_writer_add_loss(writer, LOSS_UNATTRIBUTED_COUNTS, self->lost);
	self->lost = 0;
}

static void close_log(struct attribution *attribution)
{
	struct switch_log *self = (struct switch_log *)attribution;

	array_for_each(lane, &self->lanes)
		hc_ring_unref(lane->ring);
	array_free(&self->lanes);
	map_free(&self->translations);
	close_descriptor(&attribution->descriptor);
	free(self);
}

static int open_sampler(struct switch_log *self, uint64_t config, int cpu, int group,
			struct hc_error *error)
{
	struct hc_event event = {
		.name = "the log of switches",
		.attr = { .type = PERF_TYPE_SOFTWARE,
			  .size = sizeof(event.attr),
			  .config = config,
			  .sample_period = config == PERF_COUNT_SW_CPU_CLOCK ? TIMER_NS : 1,
			  .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_READ | PERF_SAMPLE_CGROUP,
			  .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
					 PERF_FORMAT_TOTAL_TIME_RUNNING,
			  .disabled = group < 0 },
	};

	return attribution_open_counter(&self->attribution.opened, &event, &event.attr, cpu, group,
					error);
}

/* Before Linux 5.13 only every switch can be had. */
static int open_leader(struct switch_log *self, int cpu, struct hc_error *error)
{
	int leader = self->attribution.plan->by_task
			     ? NO_SUCH_COUNTER
			     : open_sampler(self, PERF_COUNT_SW_CGROUP_SWITCHES, cpu, -1, error);

	return leader == NO_SUCH_COUNTER
		       ? open_sampler(self, PERF_COUNT_SW_CONTEXT_SWITCHES, cpu, -1, error)
		       : leader;
}

static int open_members(struct switch_log *self, struct lane *lane, int cpu, int leader,
			struct hc_error *error)
{
	const struct attribution_plan *plan = self->attribution.plan;

	for (size_t index = 0; index < plan->event_count; index++) {
		struct perf_event_attr attr = attribution_counting(plan->events[index]);

		attr.pinned = attr.exclusive = 0;

		int member = attribution_open_counter(
			&self->attribution.opened, plan->events[index], &attr, cpu, leader, error);

		if (member == -1)
			return error_prefix(error, "without BPF, all events must fit in one group");
		lane->members |= member < 0 ? 0 : 1U << index;
	}
	self->attribution.available |= lane->members;
	return 0;
}

static int open_lane(struct switch_log *self, int cpu, struct hc_error *error)
{
	int leader = open_leader(self, cpu, error);
	int timer = leader < 0 ? leader
			       : open_sampler(self, PERF_COUNT_SW_CPU_CLOCK, cpu, leader, error);

	if (timer == NO_SUCH_COUNTER)
		return error_set(error, ENOTSUP, "cannot sample the switches of CPU %d", cpu);
	if (timer < 0)
		return -1;
	if (!array_append(&self->lanes, (struct lane){ 0 }))
		return error_memory(error);

	struct lane *lane = array_last(&self->lanes);

	if (open_members(self, lane, cpu, leader, error) < 0 ||
	    !(lane->ring = hc_ring_new(error)) ||
	    hc_ring_map(lane->ring, leader, RING_PAGES, error) < 0)
		return -1;
	if (ioctl(timer, PERF_EVENT_IOC_SET_OUTPUT, leader) < 0 ||
	    epoll_ctl(self->attribution.descriptor, EPOLL_CTL_ADD, leader,
		      &(struct epoll_event){ .events = EPOLLIN }) < 0 ||
	    ioctl(leader, PERF_EVENT_IOC_ENABLE, 0) < 0)
		return error_system(error, "cannot start the counters of CPU %d", cpu);
	return 0;
}

static int start(struct switch_log *self, struct hc_error *error)
{
	if (cgroup_layout_read(PROCFS_ROOT, &self->layout, error) < 0)
		return -1;
	if ((self->attribution.descriptor = epoll_create1(EPOLL_CLOEXEC)) < 0)
		return error_system(error, "cannot wait for the counters");
	array_for_each(cpu, &self->attribution.plan->cpus)
		if (open_lane(self, *cpu, error) < 0)
			return -1;
	return 0;
}

struct attribution *attribution_open_log(const struct attribution_plan *plan,
					 struct hc_error *error)
{
	static const struct attribution_operations operations = { NULL, attend, collect,
								  close_log };
	struct switch_log *self = allocate(sizeof(*self), error);

	if (!self)
		return NULL;
	self->attribution = (struct attribution){ &operations, plan, .descriptor = -1 };
	if (start(self, error) < 0) {
		attribution_close(&self->attribution);
		return NULL;
	}
	return &self->attribution;
}
