#include "history/history.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "capture/stream.h"
#include "collect/all/collectors.h"
#include "history/overload.h"
#include "history/store_thread.h"
#include "history/task_wakeup.h"
#include "host/cgroup_pattern.h"
#include "host/namespaces.h"
#include "readings/readings_thread.h"
#include "sampling/budget_review.h"
#include "sampling/chunk_builder.h"
#include "sampling/sampler.h"

/*
 * Rings are read on a timer, since a wake-up for each record would slow down every fork. It is
 * short because a process may live for 50 ms, and its binary has to be opened by then. Waking with
 * cold caches is most of what history costs, so it sleeps longer while the wake-up ring is quiet.
 */
enum {
	TICK_MS = 20,
	LONG_SLEEP_MS = 100,
	/* Of a CPU; at most a third of its ring, so that a stall finds room. */
	LONG_SLEEP_SAMPLES = 10,
	CUT_MARGIN_MS = 3, /* the stream's time lags the clock */
};

/* The tables of large binaries may take max-size divided by this. */
#define TABLES_SHARE 4

enum {
	SPARE_DESCRIPTORS = 16
};

struct history {
	struct history_options options;
	struct cpu_budget budget;
	struct chunk_builder *builder;
	struct sampler sampler;
	struct task_wakeup wakeup;
	struct overload overload;
	struct collectors collectors; /* those of this thread */
	struct store_thread *store_thread;
	struct readings_thread *readings; /* NULL where there are no cgroups to read */
	uint64_t anchor_made; /* when a cgroup was made at the anchor's path, until it is sampled */
	uint64_t scanned_at;  /* the scan after which the anchor was last checked */
	uint64_t slept;       /* when the last long sleep began */
	uint64_t last_cut;
	uint64_t complete_until; /* all before this is in the chunks that have been cut */
	uint64_t raised_until;   /* while the rate is raised */
};

static struct sampler_options sampler_options_of(const struct history_options *options)
{
	return (struct sampler_options){ options->cgroup, options->event, options->frequency,
					 options->frame_pointers_only };
}

int history_check(const struct history_options *options, struct hc_error *error)
{
	if (options->frequency == 0)
		return error_set(error, EINVAL,
				 "the frequency is 0; give samples a second, like 99");
	if (options->max_size < HISTORY_MIN_SIZE)
		return error_set(error, EINVAL, "max-size is %s; the least is %s",
				 size_format(options->max_size).text,
				 size_format(HISTORY_MIN_SIZE).text);
	if (options->max_age_ns < HISTORY_MIN_AGE)
		return error_set(error, EINVAL, "max-age is %s; the least is %s",
				 duration_format(options->max_age_ns).text,
				 duration_format(HISTORY_MIN_AGE).text);
	if (options->wait_threshold_ns < HISTORY_MIN_WAIT_THRESHOLD)
		return error_set(error, EINVAL, "wait-threshold is %s; the least is %s",
				 duration_format(options->wait_threshold_ns).text,
				 duration_format(HISTORY_MIN_WAIT_THRESHOLD).text);
	if (options->cpu_budget > 0 && options->cpu_budget < HISTORY_MIN_CPU_BUDGET)
		return error_set(error, EINVAL, "cpu-budget is %g%%; the least is %g%%",
				 100 * options->cpu_budget, 100 * HISTORY_MIN_CPU_BUDGET);
	if (cgroup_pattern_check(options->cgroup, error) < 0)
		return -1;

	struct sampler_options sampling = sampler_options_of(options);
	struct hc_events *events = sampler_make_events(&sampling, error);

	hc_events_free(events);
	return events ? 0 : -1;
}

static void notice_cgroup(const char *path, uint64_t time, void *context)
{
	struct history *history = context;

	if (strcmp(path, history->sampler.anchor) == 0)
		history->anchor_made = time;
}

static void warn(const struct history *history, const char *message)
{
	if (message && history->options.notify)
		history->options.notify(message, history->options.context);
}

static void start_readings_thread(struct history *history)
{
	const struct history_options *options = &history->options;
	struct monitoring_options monitoring = { .scope = options->cgroup,
						 .resctrl = options->resctrl,
						 .shares_work = true,
						 .notify = options->notify,
						 .context = options->context };
	struct hc_error error;

	history->readings = readings_thread_start(&monitoring, &options->monitors, &error);
	if (!history->readings) {
		error_prefix(&error, "`stat` will have nothing to show");
		warn(history, error.message);
	}
}

static int start_collectors(struct history *history, struct hc_error *error)
{
	const struct history_options *options = &history->options;

	start_readings_thread(history);
	history->collectors.settings = (struct collector_settings){
		.scope = options->cgroup,
		.wait_threshold_ns = options->waits ? (uint64_t)options->wait_threshold_ns : 0,
		.notify = options->notify,
		.context = options->context,
		.builder = history->builder,
		.anchor = history->sampler.anchor_id,
	};
	collectors_open(&history->collectors, ON_SAMPLING_THREAD);
	array_for_each(collector, &history->collectors)
		if (!array_append(&history->wakeup.descriptors, collector_descriptor(collector)))
			return error_memory(error);
	return 0;
}

static void warn_of_limits(const struct history *history)
{
	const struct hc_tracker *tracker = history->builder->tracker;
	struct hc_error small_rings;

	warn(history, chunk_builder_kernel_warning(history->builder));
	warn(history, namespaces_warning(&tracker->layout));
	if (history->sampler.stack_warning.code)
		warn(history, history->sampler.stack_warning.message);
	if (!tracker->places_tasks)
		warn(history,
		     "cannot open the scheduler's tracepoints, so `ps` takes a task that was never "
		     "sampled to be in its parent's cgroup; see `hindcast doctor`");
	error_set(&small_rings, EPERM,
		  "rings of %s, as kernel.perf_event_mlock_kb and `ulimit -l` allow no more",
		  size_format(history->sampler.ring_size).text);
	if (history->sampler.is_cramped)
		warn(history, small_rings.message);
}

/* With none to spare it would run, and could open neither a segment nor a binary. */
static int check_spare_descriptors(struct hc_error *error)
{
	int spares[SPARE_DESCRIPTORS];
	int count = 0;

	while (count < SPARE_DESCRIPTORS && (spares[count] = open("/", O_PATH | O_CLOEXEC)) >= 0)
		count++;

	int result = count < SPARE_DESCRIPTORS
			     ? error_system(error, "cannot keep descriptors to spare")
			     : 0;

	while (count)
		close(spares[--count]);
	return result;
}

static int start(struct history *history, struct hc_error *error)
{
	struct hc_error no_cache = { 0 };
	struct chunk_builder_options building = { .scope = history->options.cgroup,
						  .frequency = history->options.frequency,
						  .anchor = history->sampler.anchor,
						  .budget = &history->budget,
						  .cgroup_made = notice_cgroup,
						  .context = history };

	cpu_budget_begin(&history->budget,
			 budget_cpus(history->options.cpu_budget, history->options.frequency),
			 clock_monotonic(), history->options.measure_cpu_ns());
	building.tables = (struct table_cache_options){ history->options.tables,
							history->options.max_size / TABLES_SHARE,
							history->options.max_age_ns, &no_cache };
	if (history_check(&history->options, error) < 0 ||
	    !(history->builder = chunk_builder_new(&building, error)))
		return -1;
	history->sampler = (struct sampler){ sampler_options_of(&history->options),
					     .layout = &history->builder->tracker->layout };
	if (sampler_start(&history->sampler, error) < 0 ||
	    task_wakeup_open(&history->wakeup, error) < 0 ||
	    !(history->store_thread = store_thread_open(&history->options, error)))
		return -1;
	chunk_builder_use_deep_stacks(history->builder, history->sampler.deep_stacks);
	if (start_collectors(history, error) < 0)
		return -1;
	if (!array_append(&history->wakeup.descriptors,
			  deep_stacks_descriptor(history->sampler.deep_stacks)))
		return error_memory(error);
	warn_of_limits(history);
	if (no_cache.code) {
		error_prefix(&no_cache, "the names of large binaries will be kept in memory");
		warn(history, no_cache.message);
	}
	return check_spare_descriptors(error);
}

static int free_history(struct history *history, struct hc_error *error)
{
	int result = store_thread_close(history->store_thread, error);

	readings_thread_stop(history->readings);
	collectors_close(&history->collectors);
	task_wakeup_close(&history->wakeup);
	sampler_free(&history->sampler);
	chunk_builder_free(history->builder);
	cpu_budget_free(&history->budget);
	free(history);
	return result;
}

struct history *history_start(const struct history_options *options, struct hc_error *error)
{
	struct history *history = allocate(sizeof(*history), error);

	if (!history)
		return NULL;
	history->options = *options;
	allow_many_descriptors();
	if (start(history, error) < 0) {
		free_history(history, NULL);
		return NULL;
	}
	return history;
}

/* The record of a new anchor may have been lost, so look after each scan too. */
static int follow_anchor(struct history *history, struct hc_error *error)
{
	uint64_t scanned_at = history->builder->tracker->scanned_at;
	uint64_t since = history->anchor_made ? history->anchor_made : history->scanned_at;

	if (!history->anchor_made && scanned_at == history->scanned_at)
		return 0;
	history->anchor_made = 0;
	history->scanned_at = scanned_at;

	struct hc_error trouble;
	int reopened = sampler_follow(&history->sampler, error);

	if (reopened > 0) {
		resolver_add_loss(&history->builder->resolver, LOSS_SCOPE_REPLACED, 1, since,
				  clock_monotonic());
		history->collectors.settings.anchor = history->sampler.anchor_id;
		if (collectors_reconfigure(&history->collectors, &trouble) < 0)
			warn(history, trouble.message);
	}
	return MIN(reopened, 0);
}

static void follow_cpus(struct history *history)
{
	struct sampler *sampler = &history->sampler;
	struct hc_error trouble = { 0 };

	if (sampler->events &&
	    chunk_builder_follow_cpus(history->builder, sampler->events, sampler->stream, &trouble))
		task_wakeup_follow_cpus(&history->wakeup, &history->builder->tracker->cpus);
	if (trouble.code)
		warn(history, trouble.message);
}

void history_apply_trigger_notice(struct history *history, const struct trigger_notice *notice)
{
	struct sampler *sampler = &history->sampler;
	struct hc_error failure;

	chunk_builder_add_mark(history->builder, notice);
	if (notice->frequency <= history->options.frequency || notice->until <= clock_monotonic())
		return;
	history->raised_until = MAX(history->raised_until, notice->until);
	if (sampler_raise_rate(sampler, MAX(sampler->raised_frequency, notice->frequency),
			       &failure) < 0) {
		error_prefix(&failure, "cannot raise the rate for the trigger %s", notice->trigger);
		warn(history, failure.message);
	}
}

static void lower_rate_when_due(struct history *history)
{
	if (history->sampler.raised_frequency && clock_monotonic() >= history->raised_until &&
	    sampler_raise_rate(&history->sampler, 0, NULL) < 0)
		history->raised_until = clock_monotonic() + SECOND;
}

static uint64_t longest_sleep_ms(const struct history *history)
{
	uint64_t frequency = history->sampler.raised_frequency ?: history->options.frequency;
	uint64_t samples = MIN(LONG_SLEEP_SAMPLES, sampler_room(&history->sampler) / 3);

	return MIN(samples * 1000 / frequency, LONG_SLEEP_MS);
}

/* 0 if this is no time for a long sleep. */
static int sleep_length_ms(struct history *history, uint64_t now)
{
	uint64_t longest_ms = longest_sleep_ms(history);
	uint64_t until = chunk_builder_idle_until(history->builder);

	/* Whatever ended the last long sleep so soon may go on. */
	if (longest_ms <= TICK_MS || !task_wakeup_is_quiet(&history->wakeup, now) ||
	    now < history->slept + TICK_MS * MILLISECOND || until <= now ||
	    collectors_are_waiting(&history->collectors))
		return 0;

	uint64_t left_ms = (until - now) / MILLISECOND + CUT_MARGIN_MS;

	return (int)MIN(left_ms, longest_ms);
}

static int rest(struct history *history, struct hc_error *error)
{
	uint64_t now = clock_monotonic();
	int sleep_ms = sleep_length_ms(history, now);

	stream_ignore_wakeups(history->sampler.stream, sampler_is_steady(&history->sampler) &&
							       longest_sleep_ms(history) > TICK_MS);
	if (!sleep_ms)
		return hc_stream_wait(history->sampler.stream, TICK_MS, error);
	history->slept = now;
	return stream_wait_also(history->sampler.stream, &history->wakeup.descriptors, sleep_ms,
				error);
}

static int tick(struct history *history, struct hc_error *error)
{
	struct hc_error warning;

	if (rest(history, error) < 0 ||
	    chunk_builder_read(history->builder, history->sampler.stream, error) < 0)
		return -1;
	if (chunk_builder_take_warning(history->builder, &warning))
		warn(history, warning.message);
	collectors_poll(&history->collectors);
	if (store_thread_wants_checkpoint(history->store_thread))
		chunk_builder_plan_checkpoint(history->builder);
	lower_rate_when_due(history);
	budget_review(&history->budget, history->options.cpu_budget,
		      history->sampler.raised_frequency ?: history->options.frequency,
		      history->options.measure_cpu_ns);
	follow_cpus(history);
	return follow_anchor(history, error);
}

static void adapt_to_load(struct history *history, struct chunk *chunk)
{
	if (history->sampler.spares_stacks && chunk->samples.count)
		chunk_add_loss(chunk, LOSS_NOT_UNWOUND, chunk->samples.count);
	sampler_spare_stacks(&history->sampler, overload_review(&history->overload, chunk));
}

/* What is collected up to one cut may come by the next, and any row later if it lacks names. */
static void note_cut(struct history *history, uint64_t time)
{
	if (!collectors_are_waiting(&history->collectors))
		history->complete_until =
			MIN(history->last_cut, chunk_builder_oldest_waiting(history->builder));
	history->last_cut = time;
}

static struct readings_writer period_until(const struct history *history, uint64_t time)
{
	struct chunk *chunk = history->builder->resolver.chunk;

	return (struct readings_writer){ chunk, chunk->since,
					 .until = (int64_t)time + chunk->clock_offset };
}

static int archive_chunk(struct history *history, uint64_t until, struct hc_error *error)
{
	struct readings_writer period = period_until(history, until);

	if (history->readings)
		readings_thread_write(history->readings, period.chunk);
	else
		readings_writer_add_loss(&period, LOSS_NO_READINGS, 1);
	note_cut(history, until);
	collectors_collect(&history->collectors, &period);

	struct chunk *chunk = chunk_builder_cut(history->builder, until, error);

	if (!chunk)
		return -1;
	if (!history->options.frame_pointers_only)
		adapt_to_load(history, chunk);
	store_thread_lend(history->store_thread,
			  symbolizer_cache_size(history->builder->symbolizer));
	store_thread_submit(history->store_thread, chunk, history->complete_until);
	return 0;
}

static bool chunk_is_done(struct history *history, uint64_t time)
{
	return chunk_builder_chunk_is_due(history->builder, time) &&
	       (!history->readings ||
		readings_thread_is_ready(history->readings, history->builder->resolver.chunk));
}

int history_set_monitors(struct history *history, const monitor_rules *rules,
			 struct hc_error *error)
{
	return history->readings ? readings_thread_set_rules(history->readings, rules, error) : 0;
}

int history_run(struct history *history, int descriptor, struct hc_error *error)
{
	struct hc_stream *stream = history->sampler.stream;

	if (hc_stream_watch(stream, descriptor, error) < 0)
		return -1;
	do {
		if (tick(history, error) < 0)
			return -1;
		if (chunk_is_done(history, hc_stream_time(stream)) &&
		    (archive_chunk(history, hc_stream_time(stream), error) < 0 ||
		     symbolizer_check(history->builder->symbolizer, error) < 0 ||
		     store_thread_check(history->store_thread, error) < 0))
			return -1;
	} while (!stream_is_interrupted(stream));
	return 0;
}

static int write_the_rest(struct history *history, struct hc_error *error)
{
	if (history->readings)
		readings_thread_finish(history->readings, history->builder->resolver.chunk);
	chunk_builder_leave_cpus(history->builder);

	uint64_t stopped = clock_monotonic();

	sampler_stop(&history->sampler);
	if (tick(history, error) < 0)
		return -1;

	struct readings_writer period = period_until(history, stopped);

	collectors_collect(&history->collectors, &period);
	while (chunk_builder_is_waiting(history->builder) ||
	       collectors_are_waiting(&history->collectors)) {
		usleep(TICK_MS * 1000);
		if (tick(history, error) < 0)
			return -1;
	}
	collectors_close(&history->collectors);
	return archive_chunk(history, stopped, error);
}

int history_stop(struct history *history, struct hc_error *error)
{
	if (write_the_rest(history, error) < 0) {
		free_history(history, NULL);
		return -1;
	}
	return free_history(history, error);
}
