#include "collect/counters/counters.h"

#include "base/file.h"
#include "capture/cpu_watch.h"
#include "collect/counters/machine_counters.h"

/* What a monitor has been charged since the last reading. A task's has one for each cgroup. */
struct account {
	struct cgroup_node *cgroup;
	struct account *next;
	struct counts counts;
	bool charged;
	struct series series[];
};

struct counters {
	struct meter meter;
	struct counters_options options;
	struct hc_events *events;
	/* Of the plan's events, and then of the machine's. */
	struct event_measure measures[MOST_COUNTERS];
	struct machine_counters machine;
	struct attribution_plan plan;
	struct attribution
		*attribution; /* NULL with no events, or while it cannot be opened again */
	struct cpu_watch cpus;
};

static void notify(const struct counters *self, const struct hc_error *trouble)
{
	if (self->options.notify)
		self->options.notify(trouble->message, self->options.context);
}

static struct account *account_for(const struct counters *self, struct monitor *monitor)
{
	for (struct account *account = monitor->state; account; account = account->next)
		if (account->cgroup == monitor->cgroup)
			return account;

	struct account *account =
		calloc(1, sizeof(*account) + self->plan.event_count * sizeof(struct series));

	if (account) {
		account->cgroup = monitor->cgroup;
		account->next = monitor->state;
		monitor->state = account;
	}
	return account;
}

static struct cgroup_node *nearest_known(const struct hierarchy *hierarchy, uint64_t id,
					 const struct charge *charge)
{
	struct cgroup_node *cgroup = hierarchy_find(hierarchy, id);

	for (size_t level = 0; !cgroup && level < KNOWN_ANCESTORS; level++)
		cgroup = hierarchy_find(hierarchy, charge->ancestors[level]);
	return cgroup ?: hierarchy->root;
}

static void take_charge(void *context, uint64_t id, pid_t pid, const struct charge *charge)
{
	struct counters *self = context;
	struct cgroup_node *cgroup = nearest_known(self->plan.hierarchy, id, charge);
	struct monitor *owner = monitor_owner(&self->meter, cgroup, pid);

	if (owner->pid)
		owner->cgroup = cgroup;

	struct account *account = account_for(self, owner) ?: self->meter.tree.root->state;

	account->charged = true;
	for (size_t index = 0; index < self->plan.event_count; index++) {
		account->counts.values[index] += charge->counts.values[index];
		account->counts.enabled_ns[index] += charge->counts.enabled_ns[index];
		account->counts.missed_ns[index] += charge->counts.missed_ns[index];
	}
}

static int watch_task(struct counters *self, pid_t pid, bool on, struct hc_error *error)
{
	struct attribution *attribution = self->attribution;

	return pid && attribution && attribution->operations->watch
		       ? attribution->operations->watch(attribution, pid, on, error)
		       : 0;
}

static int start_monitor(struct meter *meter, struct monitor *monitor, struct hc_error *error)
{
	struct counters *self = (struct counters *)meter;

	if (!monitor->pid && meter->tree.by_cgroup.count > MOST_COUNTED_CGROUPS)
		return error_set(error, E2BIG, "the limit is %d cgroups; select fewer",
				 MOST_COUNTED_CGROUPS);
	if (!account_for(self, monitor))
		return error_memory(error);
	if (watch_task(self, monitor->pid, true, error) < 0) {
		free(monitor->state);
		return -1;
	}
	return 0;
}

static void stop_monitor(struct meter *meter, struct monitor *monitor)
{
	watch_task((struct counters *)meter, monitor->pid, false, NULL);
	for (struct account *account = monitor->state, *next; account; account = next) {
		next = account->next;
		free(account);
	}
}

static void put_account(const struct counters *self, struct readings_writer *writer,
			struct account *account, pid_t pid, bool last)
{
	for (size_t index = 0; index < self->plan.event_count; index++) {
		const struct event_measure *measure = &self->measures[index];
		const struct counts *counts = &account->counts;
		struct entry entry = { &measure->measure, account->cgroup, pid, .last = last };

		if (self->attribution && self->attribution->available & 1U << index)
			event_measure_fill(measure, counts->values[index],
					   counts->enabled_ns[index], counts->missed_ns[index],
					   &entry);
		else
			entry.flags = CHUNK_READING_MISSING;
		readings_writer_put(writer, &account->series[index], &entry);
	}
	if (account->charged)
		account->counts = (struct counts){ 0 };
	account->charged = false;
}

static void put_monitor(const struct counters *self, struct readings_writer *writer,
			struct monitor *monitor)
{
	bool ending = monitor_is_ending(&self->meter, monitor);
	struct account *kept = NULL;

	for (struct account *account = monitor->state, *next; account; account = next) {
		bool left = account->cgroup->removed ||
			    (account->cgroup != monitor->cgroup && !account->charged);

		next = account->next;
		put_account(self, writer, account, monitor->pid, ending || left);
		if (left) {
			free(account);
		} else {
			account->next = kept;
			kept = account;
		}
	}
	monitor->state = kept;
}

static int open_attribution(struct counters *self, struct hc_error *error)
{
	struct hc_error without_bpf;

	if (cpu_list_online(&self->plan.cpus, error) < 0)
		return -1;
	if (!self->plan.event_count)
		return 0;
	if (self->options.open) {
		self->attribution = self->options.open(&self->plan, error);
	} else if (!(self->attribution = attribution_open_bpf(&self->plan, &without_bpf)) &&
		   (self->attribution = attribution_open_log(&self->plan, error))) {
		error_prefix(&without_bpf, "counting without BPF, which costs more at each switch");
		notify(self, &without_bpf);
	}
	return self->attribution ? 0 : -1;
}

/* The kernel does not bring a CPU's events back with it. */
static void follow_cpus(struct counters *self, struct readings_writer *writer)
{
	struct hc_error error;

	cpu_watch_look(&self->cpus);
	if (!self->cpus.missed && self->cpus.listed.count == self->plan.cpus.count)
		return;
	readings_writer_add_loss(writer, LOSS_CPUS_CHANGED, 1);
	attribution_close(TAKE(self->attribution));
	if (open_attribution(self, &error) < 0)
		notify(self, &error);
	map_for_each(entry, &self->meter.tree.by_pid)
		watch_task(self, (pid_t)entry->key, true, NULL);
}

static void read_counters(struct meter *meter, struct readings_writer *writer)
{
	struct counters *self = (struct counters *)meter;

	if (self->attribution)
		self->attribution->operations->collect(self->attribution, writer);
	map_for_each(entry, &meter->tree.by_cgroup)
		put_monitor(self, writer, entry->value);
	map_for_each(entry, &meter->tree.by_pid)
		put_monitor(self, writer, entry->value);
	machine_counters_read(&self->machine, self->plan.hierarchy->root, writer);
	follow_cpus(self, writer);
}

static int descriptor_of(const struct meter *meter)
{
	const struct counters *self = (const struct counters *)meter;

	return self->attribution ? self->attribution->descriptor : -1;
}

static void attend(struct meter *meter)
{
	struct attribution *attribution = ((struct counters *)meter)->attribution;

	attribution->operations->attend(attribution);
}

static void close_counters(struct meter *meter)
{
	struct counters *self = (struct counters *)meter;

	attribution_close(self->attribution);
	machine_counters_free(&self->machine);
	for (size_t index = 0; index < MOST_COUNTERS; index++)
		event_measure_free(&self->measures[index]);
	hc_events_free(self->events);
	array_free(&self->plan.cpus);
	cpu_watch_free(&self->cpus);
	free(self);
}

static bool is_repeated(const struct hc_events *events, struct hc_event *const *event)
{
	for (struct hc_event *const *earlier = events->list.items; earlier < event; earlier++)
		if (strcmp((*earlier)->name, (*event)->name) == 0)
			return true;
	return false;
}

/* Leaves out those of shared PMUs, which count towards the limit all the same. */
static int plan_events(struct hc_events *events, const char *text, struct attribution_plan *plan,
		       struct hc_error *error)
{
	size_t count = 0;

	if (!events || hc_events_parse(events, text, error) < 0)
		return -1;
	array_for_each(event, &events->list) {
		if (is_repeated(events, event))
			continue;
		if (count++ == MOST_COUNTERS)
			return error_set(error, E2BIG,
					 "more than %d events are to be counted; name fewer",
					 MOST_COUNTERS);
		if (!(*event)->cpus.is_shared)
			plan->events[plan->event_count++] = *event;
	}
	return 0;
}

int counters_check(const char *events, struct hc_error *error)
{
	struct hc_events *parsed = hc_events_new(error);
	int result = plan_events(parsed, events, &(struct attribution_plan){ 0 }, error);

	hc_events_free(parsed);
	return result;
}

static void notify_lack(const struct counters *self, const struct hc_event *event)
{
	struct hc_error lack;

	error_set(&lack, ENOENT, "this machine cannot count %s; see `hindcast doctor`",
		  event->name);
	notify(self, &lack);
}

static int start_machine_counters(struct counters *self, struct hc_error *error)
{
	struct event_measure *measure = self->measures + self->plan.event_count;
	struct hc_error notice;

	array_for_each(event, &self->events->list) {
		if (!(*event)->cpus.is_shared || is_repeated(self->events, event))
			continue;
		if (!event_measure_init(measure, *event))
			return error_memory(error);

		int counts = machine_counters_add(&self->machine, *event, measure++, error);

		if (counts < 0)
			return -1;
		if (!counts) {
			notify_lack(self, *event);
			continue;
		}
		error_set(&notice, ENOTSUP, "%s counts for the whole machine, so only / has it",
			  (*event)->name);
		notify(self, &notice);
	}
	return 0;
}

static int start(struct counters *self, struct hc_error *error)
{
	allow_many_descriptors();
	cpu_watch_start(&self->cpus, false);
	self->events = hc_events_new(error);
	if (plan_events(self->events, self->options.events, &self->plan, error) < 0 ||
	    open_attribution(self, error) < 0)
		return -1;
	for (size_t index = 0; index < self->plan.event_count; index++) {
		if (!event_measure_init(&self->measures[index], self->plan.events[index]))
			return error_memory(error);
		if (!(self->attribution->available & 1U << index))
			notify_lack(self, self->plan.events[index]);
	}
	return start_machine_counters(self, error);
}

struct meter *counters_open(const struct counters_options *options,
			    const struct hierarchy *hierarchy, struct hc_error *error)
{
	static const struct meter_operations operations = {
		.start = start_monitor,
		.stop = stop_monitor,
		.read = read_counters,
		.descriptor = descriptor_of,
		.attend = attend,
		.close = close_counters,
	};
	struct counters *self = allocate(sizeof(*self), error);

	if (!self)
		return NULL;
	self->meter.operations = &operations;
	self->options = *options;
	self->plan = (struct attribution_plan){ .hierarchy = hierarchy,
						.by_task = options->by_task,
						.charge = take_charge,
						.context = self };
	if (start(self, error) < 0) {
		close_counters(&self->meter);
		return NULL;
	}
	return &self->meter;
}

static struct meter *open_meter(const struct collector_settings *settings,
				const monitor_rules *rules, const char *events,
				struct hc_error *error)
{
	struct counters_options options = { events, .notify = settings->notify,
					    .context = settings->context };

	array_for_each(rule, rules)
		options.by_task |= rule->pid != 0;
	return counters_open(&options, settings->hierarchy, error);
}

static void *open_collector(const struct collector_settings *settings, struct hc_error *error)
{
	static const struct meter_type type = { METER_COUNTERS, "counters", LOSS_UNCOUNTED_CGROUPS,
						LOSS_NO_COUNTERS, .open = open_meter };

	return meter_collector_open(&type, settings, error);
}

const struct collector_type counters_collector = {
	METER_COLLECTOR_FIELDS,
	.failure = "cannot count events",
	.failure_loss = LOSS_NO_COUNTERS,
	.open = open_collector,
};
