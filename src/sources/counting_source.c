#include "sources/counting_source.h"

#include <sys/utsname.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/signals.h"
#include "process/workload.h"
#include "resolve/cgroup_labels.h"

enum {
	MOST_LOOKUPS = 8192
};

struct counting_source {
	struct source source;
	const struct counting_options *options;
	struct monitoring *monitoring;
	struct workload workload;
	struct worker *worker;
	struct cgroup_labels *labels;
	struct chunk *chunk;
	struct store_span span;
	int64_t clock_offset;
	int signals;
	uint64_t interval_end;
	uint64_t end;
	bool ended;
};

static void take_signals(struct counting_source *self)
{
	struct signalfd_siginfo signal;

	while (read(self->signals, &signal, sizeof(signal)) > 0)
		self->ended |= signal.ssi_signo != SIGCHLD;
	if (!workload_has_ended(&self->workload))
		return;
	self->ended = true;
	if (WIFEXITED(self->workload.status) && WEXITSTATUS(self->workload.status))
		string_pool_printf(&self->source.warnings, "%s exited with status %d",
				   self->workload.name, WEXITSTATUS(self->workload.status));
}

static void begin_chunk(struct counting_source *self)
{
	struct utsname system;

	uname(&system);
	chunk_clear(self->chunk);
	self->chunk->clock_offset = self->clock_offset;
	self->chunk->since = (int64_t)monitoring_time(self->monitoring) + self->clock_offset;
	self->chunk->host = chunk_add_string(self->chunk, system.nodename);
}

static void label(struct counting_source *self)
{
	if (!self->labels) {
		cgroup_labels_from_paths(self->chunk);
		return;
	}
	cgroup_labels_prepare(self->labels, self->chunk, clock_monotonic());
	worker_flush(self->worker);
	cgroup_labels_finish(self->labels, self->chunk, clock_monotonic());
}

/* A reading each second lets go of removed cgroups, however long the interval is. */
static int read_interval(struct source *source, const struct request *request UNUSED,
			 chunk_visitor *visit, void *context, struct hc_error *error)
{
	struct counting_source *self = (struct counting_source *)source;
	uint64_t interval_ns = (uint64_t)self->options->interval_ns;
	uint64_t now = monitoring_time(self->monitoring);

	/* Intervals that a slow reader has missed are not made up for. */
	while (self->interval_end <= now)
		self->interval_end = interval_ns ? self->interval_end + interval_ns : UINT64_MAX;

	uint64_t end = MIN(self->interval_end, self->end);

	self->span.since = (int64_t)now + self->clock_offset;
	monitoring_plan_full_reading(self->monitoring);
	while (!self->ended && now < end) {
		while (!self->ended &&
		       monitoring_wait(self->monitoring, self->signals, MIN(end, now + SECOND)))
			take_signals(self);
		begin_chunk(self);
		monitoring_read(self->monitoring, self->chunk);
		label(self);
		now = monitoring_time(self->monitoring);
		self->span.until = self->chunk->until;
		if (self->chunk->failed)
			return error_memory(error);
		if (visit(self->chunk, context, error) < 0)
			return -1;
	}
	self->ended |= now >= self->end;
	return 0;
}

/* A reader that leaves must not end us before the monitoring has removed its resctrl groups. */
static void mask_broken_pipe(int how)
{
	sigprocmask(how, SIGNALS(SIGPIPE), NULL);
}

static void close_counting(struct source *source)
{
	struct counting_source *self = (struct counting_source *)source;

	monitoring_close(self->monitoring);
	workload_stop(&self->workload);
	worker_free(self->worker);
	cgroup_labels_free(self->labels);
	chunk_free(self->chunk);
	close_descriptor(&self->signals);
	free(self);
	mask_broken_pipe(SIG_UNBLOCK);
}

static int catch_signals(struct counting_source *self, sigset_t *before, struct hc_error *error)
{
	signal(SIGCHLD, SIG_DFL);
	self->signals =
		signals_catch(SIGNALS(SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCHLD), before, error);
	mask_broken_pipe(SIG_BLOCK);
	return MIN(self->signals, 0);
}

static int start(struct counting_source *self, struct hc_error *error)
{
	const struct counting_options *options = self->options;
	sigset_t before;

	if (!(self->chunk = chunk_new()))
		return error_memory(error);
	if (catch_signals(self, &before, error) < 0 ||
	    (options->command && workload_prepare(&self->workload, options->command, &before,
						  options->spare_output, error) < 0))
		return -1;
	if (options->names_containers &&
	    (!(self->worker = worker_new("hindcast-names", MOST_LOOKUPS, error)) ||
	     !(self->labels = cgroup_labels_new(self->worker, error))))
		return -1;
	self->clock_offset = self->chunk->clock_offset = clock_offset(CLOCK_REALTIME);
	if (!(self->monitoring = monitoring_open(&options->monitoring, error)) ||
	    monitoring_set_rules(self->monitoring, &options->rules, self->chunk, error) < 0)
		return -1;
	self->interval_end = monitoring_time(self->monitoring);
	self->end = options->duration_ns ? self->interval_end + (uint64_t)options->duration_ns
					 : UINT64_MAX;
	return workload_release(&self->workload, error);
}

struct source *counting_source_open(const struct counting_options *options, struct hc_error *error)
{
	static const struct source_operations operations = { .read = read_interval,
							     .close = close_counting };
	struct counting_source *self = allocate(sizeof(*self), error);

	if (!self)
		return NULL;
	*self = (struct counting_source){
		{ &operations, .spans = &self->span, .span_count = 1, .streams = true },
		options,
		.workload = WORKLOAD_NONE,
		.signals = -1,
	};
	if (start(self, error) < 0) {
		close_counting(&self->source);
		return NULL;
	}
	return &self->source;
}

bool counting_source_has_ended(const struct source *source)
{
	return ((const struct counting_source *)source)->ended;
}
