/* The history session. The daemon runs it in the session's directory; people do not. */
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

#include "base/lock_file.h"
#include "base/worker.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "history/history_output.h"
#include "process/commands.h"
#include "settings/base_path.h"
#include "settings/history_settings.h"
#include "settings/monitor_settings.h"
#include "store/store.h"

static const struct usage usage = {
	.command = "history",
	.synopsis = "--base DIR [KEY=VALUE...]",
	.description = "The process that keeps history. `hindcast daemon start` runs it.\n",
	.most_operands = INT_MAX,
};

static const struct option_spec options[] = {
	{ "base", 0, "DIR", option_text, offsetof(struct place, base), "the daemon's base" },
	{ "resctrl", 0, "DIR", option_text, offsetof(struct place, resctrl),
	  "where that is mounted" },
	{ 0 },
};

enum {
	MOST_RELOADS = 16
};

/* The file of monitors is on the store's disk, so the thread that drains the rings leaves it be. */
struct reloads {
	struct worker *worker;
	int ready;               /* counts those that have been read and not yet applied */
	struct history *history; /* NULL once it has stopped */
	struct history_output *output;
};

struct reload {
	struct job job;
	struct reloads *reloads;
	monitor_rules rules;
	int result;
	struct hc_error error;
};

static void read_monitors(struct job *job)
{
	struct reload *reload = (struct reload *)job;

	reload->result = monitor_settings_read(&reload->rules, &reload->error);
	eventfd_write(reload->reloads->ready, 1);
}

static void apply_monitors(struct job *job)
{
	struct reload *reload = (struct reload *)job;
	struct reloads *reloads = reload->reloads;

	if (reloads->history) {
		eventfd_read(reloads->ready, &(eventfd_t){ 0 });
		if (reload->result < 0 ||
		    history_set_monitors(reloads->history, &reload->rules, &reload->error) < 0)
			history_output_note(reload->error.message, reloads->output);
		history_output_ack(reloads->output);
	}
	array_free(&reload->rules);
	free(reload);
}

static void reloads_ask(struct reloads *reloads)
{
	struct reload *reload = malloc(sizeof(*reload));

	if (reload) {
		*reload = (struct reload){ { .run = read_monitors, .finish = apply_monitors },
					   .reloads = reloads };
		if (worker_submit(reloads->worker, &reload->job))
			return;
	}
	free(reload);
	history_output_note("the monitors cannot be read now; reload again", reloads->output);
	history_output_ack(reloads->output);
}

static int reloads_start(struct reloads *reloads, const struct commands *commands,
			 struct hc_error *error)
{
	struct epoll_event readable = { .events = EPOLLIN };

	if ((reloads->ready = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE)) < 0 ||
	    epoll_ctl(commands->either, EPOLL_CTL_ADD, reloads->ready, &readable) < 0)
		return error_system(error, "cannot wait for reloads");
	reloads->worker = worker_new("hindcast-reload", MOST_RELOADS, error);
	return reloads->worker ? 0 : -1;
}

static void reloads_close(struct reloads *reloads)
{
	reloads->history = NULL;
	worker_free(reloads->worker);
	close_descriptor(&reloads->ready);
}

/* Answers one command. False when it is time to stop. */
static bool answer(struct commands *commands, struct history *history,
		   struct history_output *output, struct reloads *reloads,
		   const struct history_settings *settings)
{
	struct signalfd_siginfo ending;
	struct control_command command;
	struct trigger_notice notice;

	if (read(commands->signals, &ending, sizeof(ending)) > 0)
		return false;
	worker_collect(reloads->worker);
	if (!control_next(&commands->control, &command) || command.verb == CONTROL_UNKNOWN)
		return true;
	if (command.verb == CONTROL_COPY) {
		history_output_refuse_copy(output, command.argument);
		return true;
	}
	if (command.verb == CONTROL_EVLIST) {
		history_output_list(output, settings->event);
		return true;
	}
	if (command.verb == CONTROL_MONITORS) {
		reloads_ask(reloads);
		return true;
	}
	if (command.verb == CONTROL_TRIGGER_NOTICE &&
	    trigger_notice_parse(&notice, command.argument))
		history_hear_trigger_notice(history, &notice);
	else if (command.verb != CONTROL_PING && command.verb != CONTROL_STOP)
		history_output_note("history is always on: it takes only ping, evlist and stop",
				    output);
	history_output_ack(output);
	return command.verb != CONTROL_STOP;
}

static int keep_history(const struct place *place, const struct history_settings *settings,
			struct hc_error *error)
{
	CLEANUP(commands_close) struct commands commands = COMMANDS_CLOSED;
	struct history_options recording = history_settings_options(settings);
	/* The session of a daemon that was killed may still be sealing the store. */
	AUTO_CLOSE int turn UNUSED = lock_file_await(AT_FDCWD);
	CLEANUP(history_output_close) struct history_output output;
	char path[STORE_PATH_SIZE];

	history_output_open(&output, &commands.control);
	recording.resctrl = place->resctrl;
	/* The daemon has checked the way to its base, but a name on that way may have changed
	 * since. */
	recording.directory = "../" STORE_DIRECTORY;
	recording.tables = "../tables";
	recording.path = path;
	recording.notify = history_output_note;
	recording.publish = history_output_publish;
	recording.context = &output;
	if (store_locate(place->base, path, error) < 0 || commands_open(&commands, error) < 0)
		return -1;

	struct history *history = monitor_settings_read(&recording.monitors, error) < 0
					  ? NULL
					  : history_start(&recording, error);

	array_free(&recording.monitors);
	if (!history)
		return -1;

	CLEANUP(reloads_close) struct reloads reloads = { NULL, -1, history, &output };
	int result =
		history_output_start(&output, error) ?: reloads_start(&reloads, &commands, error);

	while (result == 0 && (result = history_run(history, commands.either, error)) == 0)
		if (!answer(&commands, history, &output, &reloads, settings))
			return history_stop(history, error);
	history_stop(history, &(struct hc_error){ 0 });
	return -1;
}

int command_history(int argc, char **argv)
{
	struct history_settings settings = history_defaults;
	struct place place = { 0 };
	const struct option_group groups[] = { { "Options", options, &place }, { 0 } };
	struct hc_error error;
	int first = options_parse(&usage, groups, argc, argv);

	if (!place.base)
		return cli_misuse("the daemon runs this command; to read history, see `hindcast "
				  "report` and `hindcast status`");
	for (int i = first; i < argc; i++)
		if (keys_read_word(history_keys, &settings, argv[i], &error) < 0)
			return cli_misuse("%s", error.message);
	if (history_settings_check(&settings, &error) < 0)
		return cli_misuse("%s", error.message);
	/* Left alone, glibc raises this at the first large free, and then keeps such blocks. */
	mallopt(M_MMAP_THRESHOLD, 256 << 10);
	return keep_history(&place, &settings, &error) < 0 ? cli_fail(&error) : EXIT_SUCCESS;
}
