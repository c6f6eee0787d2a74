#include "perfrecord/recording.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/signals.h"
#include "base/units.h"
#include "capture/ring.h"
#include "perfrecord/recorder.h"

#define STOP_SIGNALS SIGINT, SIGTERM, SIGHUP

/* How long a record may wait in a quiet ring: all that a killed recorder can lose. */
enum {
	FLUSH_MS = 250
};

enum {
	POLLED_SIGNALS,
	POLLED_CHANNEL,
	POLLED_CONTROL,
	POLLED_RINGS
};

void recorder_print(const struct recorder *recorder, enum recording_message kind,
		    const char *format, ...)
{
	char line[PATH_MAX];
	va_list values;

	va_start(values, format);
	vsnprintf(line, sizeof(line), format, values);
	va_end(values);
	if (kind != RECORDING_NOTICE || !recorder->options->quiet)
		recorder->print(kind, line);
}

static int take_over_signals(struct recorder *recorder, struct hc_error *error)
{
	sigset_t *caught = SIGNALS(STOP_SIGNALS, SIGCHLD, SIGUSR2);
	struct sigaction hangup;

	/* A blocked signal is queued even if it is ignored, which would undo nohup. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN)
		sigdelset(caught, SIGHUP);
	signal(SIGCHLD, SIG_DFL);
	/* A failed write explains itself better than these do. */
	sigprocmask(SIG_BLOCK, SIGNALS(SIGPIPE, SIGXFSZ), &recorder->callers_mask);
	recorder->signals = signals_catch(caught, NULL, error);
	return recorder->signals < 0 ? -1 : 0;
}

/* Returns whether a dump was asked for. */
static bool take_signals(struct recorder *recorder)
{
	struct signalfd_siginfo taken;
	bool wants_dump = false;

	while (read(recorder->signals, &taken, sizeof(taken)) == sizeof(taken)) {
		if (taken.ssi_signo == SIGUSR2) {
			wants_dump = recorder->options->rotation.cause == ROTATE_ON_SIGNAL;
		} else if (taken.ssi_signo == SIGCHLD) {
			recorder->stopping |= workload_has_ended(&recorder->workload);
		} else {
			recorder->outcome->signal = (int)taken.ssi_signo;
			/* Only the pipe of process/child.c sends a signal with such a code. */
			recorder->outcome->abandoned |=
				taken.ssi_code >= POLL_IN && taken.ssi_code <= POLL_HUP;
			recorder->stopping = true;
		}
	}
	return wants_dump;
}

static bool take_trigger_hits(struct recorder *recorder)
{
	bool hit = false;

	array_for_each(ring, &recorder->options->triggers->rings) {
		ring_refresh(*ring, NULL);
		hit |= (*ring)->head != (*ring)->tail;
		ring_release(*ring, (*ring)->head);
	}
	return hit;
}

static bool add_polled(struct recorder *recorder, int descriptor, bool for_reading)
{
	return array_append(
		&recorder->polled,
		(struct pollfd){ .fd = descriptor, .events = for_reading ? POLLIN : 0 });
}

/* A ring that has hung up may still hold records: the next drain takes them like any others. */
static int wait_for_work(struct recorder *recorder, int timeout_ms, struct hc_error *error)
{
	const struct control *control = &recorder->control;
	const struct hc_events *lists[] = { recorder->options->events, recorder->side_band,
					    recorder->options->triggers };

	recorder->polled.count = 0;
	if (!add_polled(recorder, recorder->signals, true) ||
	    !add_polled(recorder, control->channel, true) ||
	    !add_polled(recorder, control->commands, true))
		return error_memory(error);
	for (size_t list = 0; list < LENGTH(lists); list++)
		array_for_each(ring, &lists[list]->rings)
			if (!add_polled(recorder, ring_descriptor(*ring), !(*ring)->backward))
				return error_memory(error);
	if (poll(recorder->polled.items, recorder->polled.count, timeout_ms) < 0 && errno != EINTR)
		return error_system(error, "cannot wait for the rings");

	const struct pollfd *polled = recorder->polled.items + POLLED_RINGS;

	for (size_t list = 0; list < LENGTH(lists); list++)
		array_for_each(ring, &lists[list]->rings)
			if (polled++->revents & (POLLHUP | POLLERR | POLLNVAL))
				ring_hang_up(*ring);
	return 0;
}

static bool watched_tasks_have_gone(const struct recorder *recorder)
{
	array_for_each(ring, &recorder->options->events->rings)
		if (ring_descriptor(*ring) >= 0)
			return false;
	return !recorder->workload.pid;
}

static int sooner(int timeout_ms, uint64_t deadline)
{
	uint64_t now = clock_monotonic();

	if (!deadline)
		return timeout_ms;
	return (int)MIN((uint64_t)timeout_ms, howmany(deadline - MIN(deadline, now), MILLISECOND));
}

static bool rotation_is_due(struct recorder *recorder)
{
	const struct rotation *rotation = &recorder->options->rotation;
	uint64_t now = clock_monotonic();

	if (rotation->cause == ROTATE_BY_SIZE) {
		uint64_t pending =
			recorder->backward ? backward_rings_pending(recorder->backward) : 0;

		/* Or a limit below the size of a file's opening would rotate without end. */
		return (recorder->file.samples || pending) && now >= recorder->retry_at &&
		       perfdata_writer_size(recorder->file.writer) + pending >= rotation->every;
	}
	if (rotation->cause != ROTATE_BY_TIME || now < recorder->rotate_at)
		return false;
	recorder->rotate_at += roundup(now + 1 - recorder->rotate_at, rotation->every);
	return true;
}

static int enable_if_due(struct recorder *recorder, struct hc_error *error)
{
	if (!recorder->enable_at || clock_monotonic() < recorder->enable_at)
		return 0;
	recorder->enable_at = 0;
	recorder_log(recorder, "Events enabled");
	return hc_events_enable(recorder->options->events, error);
}

static void stop_at_limits(struct recorder *recorder)
{
	uint64_t max_size = recorder->options->max_size;

	if (max_size && perfdata_writer_size(recorder->file.writer) >= max_size) {
		recorder_notice(recorder, "stopping: the file has reached --max-size, %s",
				size_format(max_size).text);
		recorder->stopping = true;
	}
	recorder->stopping |= watched_tasks_have_gone(recorder);
}

/* A file lists the ids of its events ahead of their records, so none can be added later. */
static void warn_of_new_cpus(struct recorder *recorder)
{
	if (!cpu_watch_tick(&recorder->cpus))
		return;
	array_for_each(watched, &recorder->cpus.online)
		if (watched->since >= recorder->cpus.looked &&
		    cpu_is_lacking(watched, recorder->options->events))
			recorder_notice(recorder,
					"CPU %d has come online and is not recorded; start the "
					"recording again to take it in",
					watched->cpu);
}

/* A dump comes before a stop that was asked for at the same time. */
static int handle_wakeup(struct recorder *recorder, struct hc_error *error)
{
	int timeout_ms =
		recorder->backward ? backward_rings_tick(recorder->backward, error) : FLUSH_MS;

	if (timeout_ms < 0 ||
	    wait_for_work(recorder,
			  sooner(sooner(timeout_ms, recorder->enable_at), recorder->rotate_at),
			  error) < 0)
		return -1;
	if (recorder_drains(recorder) &&
	    forward_rings_drain(&recorder->forward, recorder->options->least_flush, error) < 0)
		return -1;

	/* A signal sent just before a command may have come too late for poll() to see. */
	bool commanded = recorder->polled.items[POLLED_CHANNEL].revents ||
			 recorder->polled.items[POLLED_CONTROL].revents;
	bool signalled = (commanded || recorder->polled.items[POLLED_SIGNALS].revents) &&
			 take_signals(recorder);

	if ((take_trigger_hits(recorder) || signalled || rotation_is_due(recorder)) &&
	    recorder_rotate(recorder, false, error) < 0)
		return -1;
	if (commanded && recorder_run_command(recorder, error) < 0)
		return -1;
	warn_of_new_cpus(recorder);
	stop_at_limits(recorder);
	return enable_if_due(recorder, error);
}

static int record(struct recorder *recorder, struct hc_error *error)
{
	const struct record_options *options = recorder->options;

	if (take_over_signals(recorder, error) < 0)
		return -1;
	if (options->control && control_open(&recorder->control, options->control, error) < 0)
		return -1;
	if (options->command &&
	    workload_prepare(&recorder->workload, options->command, &recorder->callers_mask,
			     strcmp(recorder->file.path, "-") == 0, error) < 0)
		return -1;
	cpu_watch_start(&recorder->cpus, !record_watches_cpus(options));
	if (recorder_start(recorder, error) < 0)
		return -1;
	while (!recorder->stopping)
		if (handle_wakeup(recorder, error) < 0)
			return -1;
	return recorder_finish(recorder, error);
}

/* A command that ignores SIGTERM keeps us waiting, so a further signal must be able to end that. */
static void stop_command(struct recorder *recorder)
{
	take_signals(recorder);
	recorder->outcome->stopped_command = recorder->workload.pid != 0;
	if (recorder->outcome->abandoned)
		return;
	if (recorder->workload.pid)
		sigprocmask(SIG_UNBLOCK, SIGNALS(STOP_SIGNALS), NULL);
	workload_stop(&recorder->workload);
	recorder->outcome->command_status = recorder->workload.status;
}

int recording_run(struct record_options *options, recording_printer *print,
		  struct recording_outcome *outcome, struct hc_error *error)
{
	struct recorder recorder = {
		.options = options,
		.print = print,
		.outcome = outcome,
		.signals = -1,
		.control = CONTROL_CLOSED,
		.workload = WORKLOAD_NONE,
		.place = CHECKED_PATH_CLOSED,
		.file = { .options = options,
			  .catalogue = &recorder.catalogue,
			  .path = record_file_path(options),
			  .place = &recorder.place,
			  .descriptor = -1 },
	};

	*outcome = (struct recording_outcome){ 0 };

	int result = record(&recorder, error);

	record_file_close(&recorder.file);
	checked_path_close(&recorder.place);
	stop_command(&recorder);
	forward_rings_free(&recorder.forward);
	backward_rings_free(recorder.backward);
	event_catalogue_free(&recorder.catalogue);
	hc_events_free(recorder.side_band);
	cpu_watch_free(&recorder.cpus);
	record_target_free(&recorder.target);
	control_close(&recorder.control);
	close_descriptor(&recorder.signals);
	array_free(&recorder.polled);
	return result;
}
