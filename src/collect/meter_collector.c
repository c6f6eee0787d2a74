#include "collect/meter_collector.h"

#include <poll.h>
#include <stdio.h>
#include <sys/pidfd.h>

/* A process that a rule names. */
struct named_process {
	pid_t pid;
	int handle; /* a pidfd */
	bool is_monitored;
};

struct meter_collector {
	const struct meter_type *type;
	const struct collector_settings *settings;

	struct meter *meter;  /* or NULL */
	struct buffer events; /* that it was opened with */
	bool is_changing;     /* between prepare() and reconfigure() */
	struct meter *next;   /* meanwhile */
	bool failed;          /* the rules want a meter, and it could not be opened */
	bool is_absent;       /* and that is because the host has nothing for it to read */
	bool is_retry_due;
	ARRAY(struct named_process) tasks;
	uint64_t refused;        /* cgroups that lack the monitor that they should have */
	uint64_t reported;       /* how many of those have been counted as a loss */
	struct hc_error refusal; /* why the last one does */
};

void *meter_collector_open(const struct meter_type *type, const struct collector_settings *settings,
			   struct hc_error *error)
{
	struct meter_collector *self = malloc(sizeof(*self));

	if (self)
		*self = (struct meter_collector){ type, .settings = settings };
	else
		error_memory(error);
	return self;
}

/* A meter is opened anew when its events change. */
int meter_collector_prepare(void *state, const monitor_rules *rules, struct hc_error *error)
{
	struct meter_collector *self = state;
	struct buffer events = { 0 };
	bool is_wanted = false;

	array_for_each(rule, rules)
		is_wanted |= rule_uses_meter(rule, self->type->kind);
	if (self->type->kind == METER_COUNTERS)
		rules_put_events(rules, &events);

	bool same = is_wanted && strcmp(buffer_text(&events), buffer_text(&self->events)) == 0;

	buffer_free(&self->events);
	self->events = events;
	self->is_changing = true;
	if (same && self->meter)
		return 0;
	if (self->meter)
		self->meter->is_closing = true;
	if (is_wanted)
		self->next = self->type->open(self->settings, rules, buffer_text(&events), error);
	self->failed = is_wanted && !self->next;
	self->is_absent = self->failed && self->type->may_be_absent && error->code == ENOENT;
	return self->failed ? -1 : 0;
}

/* Starts or stops a cgroup's monitor, as the rules have it. */
static void offer_cgroup(struct meter_collector *self, struct cgroup_node *cgroup)
{
	if (!self->meter || cgroup->removed)
		return;

	unsigned wanted = rules_count_users(self->settings->rules, self->type->kind, cgroup);
	struct monitor *monitor = monitor_find(self->meter, cgroup, 0);

	while (monitor && monitor->users > wanted)
		monitor_stop(monitor);
	while ((monitor ? monitor->users : 0) < wanted)
		if (!(monitor = monitor_start(self->meter, cgroup, 0, &self->refusal))) {
			self->refused++;
			return;
		}
}

void meter_collector_notice_cgroup(void *self, struct cgroup_node *cgroup,
				   enum cgroup_change change)
{
	if (change == CGROUP_FOUND || change == CGROUP_MADE)
		offer_cgroup(self, cgroup);
}

static int refuse_gone(pid_t pid, struct hc_error *error)
{
	return error_set(error, ESRCH, "there is no process %d; give the id of a running one", pid);
}

/* A shortage of ids is a refusal, which is tried again, and no failure. */
static int offer_task(struct meter_collector *self, struct named_process *task,
		      struct hc_error *error)
{
	struct cgroup_node *cgroup = hierarchy_locate_process(self->settings->hierarchy, task->pid);

	if (!cgroup)
		return refuse_gone(task->pid, error);
	task->is_monitored = monitor_start(self->meter, cgroup, task->pid, error);
	if (task->is_monitored)
		return 0;
	self->refusal = *error;
	self->refused++;
	return error->code == ENOSPC || error->code == EBUSY || error->code == EAGAIN ? 0 : -1;
}

static void offer_all(struct meter_collector *self)
{
	struct hc_error counted;

	self->refused = 0;
	cgroup_node_for_each(cgroup, self->settings->hierarchy->root)
		offer_cgroup(self, cgroup);
	array_for_each(task, &self->tasks)
		if (!task->is_monitored)
			offer_task(self, task, &counted);
}

static int add_task(struct meter_collector *self, pid_t pid, struct hc_error *error)
{
	AUTO_CLOSE int handle = pidfd_open(pid, 0);

	if (handle < 0 && errno != ESRCH && errno != EINVAL && errno != ENOENT)
		return error_system(error, "cannot watch the process %d", pid);
	if (handle < 0)
		return refuse_gone(pid, error);
	if (!array_append(&self->tasks, (struct named_process){ .pid = pid, .handle = handle }))
		return error_memory(error);
	take_descriptor(&handle);
	return offer_task(self, array_last(&self->tasks), error);
}

/* An id may be reused, so a task's monitor ends with its process. */
static void release_tasks(struct meter_collector *self, bool all)
{
	for (size_t index = self->tasks.count; index-- > 0;) {
		const struct named_process *task = &self->tasks.items[index];

		if (!all && poll(&(struct pollfd){ task->handle, POLLIN, 0 }, 1, 0) == 0)
			continue;

		struct monitor *monitor = monitor_find(self->meter, NULL, task->pid);

		if (monitor && task->is_monitored)
			monitor_stop(monitor);
		close(task->handle);
		array_remove(&self->tasks, index, 1);
	}
}

int meter_collector_reconfigure(void *state, struct hc_error *error)
{
	struct meter_collector *self = state;

	self->is_changing = false;
	release_tasks(self, true);
	if (!self->meter || self->meter->is_closing) {
		meter_close(self->meter);
		self->meter = TAKE(self->next);
		self->refused = self->reported = 0;
		if (self->meter &&
		    meter_attach(self->meter, self->settings->hierarchy, error) < 0) {
			meter_close(TAKE(self->meter));
			self->failed = true;
			return -1;
		}
	}
	if (!self->meter)
		return 0;
	offer_all(self);
	array_for_each(rule, self->settings->rules)
		if (rule->pid && rule_uses_meter(rule, self->type->kind) &&
		    add_task(self, rule->pid, error) < 0)
			return -1;
	return 0;
}

int meter_collector_descriptor(const void *state)
{
	const struct meter_collector *self = state;

	return self->meter && self->meter->operations->descriptor
		       ? self->meter->operations->descriptor(self->meter)
		       : -1;
}

/* Opening may be slow, so it is tried again just after a period, and not while one is read. */
void meter_collector_poll(void *state)
{
	struct meter_collector *self = state;
	struct pollfd polled = { meter_collector_descriptor(self), POLLIN, 0 };
	struct hc_error counted;

	if (self->is_changing)
		return;
	if (polled.fd >= 0 && poll(&polled, 1, 0) > 0)
		self->meter->operations->attend(self->meter);
	if (!self->is_retry_due)
		return;
	self->is_retry_due = false;
	if (meter_collector_prepare(self, self->settings->rules, &counted) == 0)
		meter_collector_reconfigure(self, &counted);
	self->is_changing = false;
}

/* The count is of cgroups, so a second in which no more are refused adds only its time. */
static void report_refusals(struct meter_collector *self, struct readings_writer *writer)
{
	char message[sizeof(self->refusal.message) + 128];

	readings_writer_add_loss_of(writer, NULL, self->type->refused_loss,
				    self->refused - MIN(self->refused, self->reported));
	if (!self->reported && self->settings->notify) {
		snprintf(message, sizeof(message),
			 "cgroups that cannot have %s are charged to their ancestors: %s",
			 self->type->name, self->refusal.message);
		self->settings->notify(message, self->settings->context);
	}
}

void meter_collector_collect(void *state, struct readings_writer *writer)
{
	struct meter_collector *self = state;

	/* A try at the counters loads BPF, and so waits for a full reading. */
	self->is_retry_due = self->failed && !self->is_changing &&
			     (writer->is_full || self->type->may_be_absent);
	readings_writer_add_loss(writer, self->type->failed_loss, self->failed && !self->is_absent);
	if (!self->meter)
		return;
	release_tasks(self, false);
	meter_read(self->meter, writer);
	if (self->refused)
		report_refusals(self, writer);
	self->reported = self->refused;
	if (self->refused && !self->meter->is_closing)
		offer_all(self);
}

void meter_collector_close(void *state)
{
	struct meter_collector *self = state;

	release_tasks(self, true);
	meter_close(self->meter);
	array_free(&self->tasks);
	buffer_free(&self->events);
	free(self);
}
