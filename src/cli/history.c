/* The history session. The daemon runs it in the session's directory; people do not. */
#include <fcntl.h>
#include <malloc.h>
#include <sys/eventfd.h>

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
	uint32_t id; /* of the request */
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
		history_output_ack(reloads->output, reload->id);
	}
	array_free(&reload->rules);
	free(reload);
}

static void reloads_ask(struct reloads *reloads, uint32_t id)
{
	struct reload *reload = malloc(sizeof(*reload));

	if (reload) {
		*reload = (struct reload){ { .run = read_monitors, .finish = apply_monitors },
					   .reloads = reloads,
					   .id = id };
		if (worker_submit(reloads->worker, &reload->job))
			return;
	}
	free(reload);
	history_output_note("the monitors cannot be read now; reload again", reloads->output);
	history_output_ack(reloads->output, id);
}

static int reloads_start(struct reloads *reloads, const struct commands *commands,
			 struct hc_error *error)
{
	reloads->ready = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
	if (commands_watch(commands, reloads->ready, error) < 0)
		return -1;
	reloads->worker = worker_new("hindcast-reload", MOST_RELOADS, error);
	return reloads->worker ? 0 : -1;
}

static void reloads_close(struct reloads *reloads)
{
	reloads->history = NULL;
	worker_free(reloads->worker);
	close_descriptor(&reloads->ready);
}

static void answer(const struct message *request, struct reloads *reloads, const char *event)
{
	struct history_output *output = reloads->output;
	struct trigger_notice notice;

	switch (request->kind) {
	case MESSAGE_UNKNOWN:
		return;
	case MESSAGE_COPY:
		history_output_refuse_copy(output, message_text(request, 0));
		return;
	case MESSAGE_EVLIST:
		history_output_list(output, event);
		return;
	case MESSAGE_MONITORS:
		reloads_ask(reloads, request->id);
		return;
	case MESSAGE_TRIGGER:
		notice = trigger_notice_decode(request);
		history_apply_trigger_notice(reloads->history, &notice);
		break;
	case MESSAGE_PING:
	case MESSAGE_STOP:
		break;
	default:
		history_output_note("history is always on: it takes only ping, evlist and stop",
				    output);
	}
	history_output_ack(output, request->id);
}

static int keep_history(const struct place *place, const struct history_settings *settings,
			struct hc_error *error)
{
	CLEANUP(commands_close) struct commands commands = COMMANDS_CLOSED;
	struct history_options recording = history_settings_options(settings);
	/* The session of a daemon that was killed may still be sealing the store. */
	AUTO_CLOSE int lock UNUSED = lock_file_await(AT_FDCWD);
	CLEANUP(history_output_close) struct history_output output;
	char path[STORE_PATH_SIZE];

	history_output_open(&output, &commands.control);
	recording.resctrl = place->resctrl;
	/* The daemon has checked the base's path, but a name in it may have changed since. */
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

	while (result == 0 && history_run(history, commands.any, error) == 0) {
		struct message request;

		worker_collect(reloads.worker);
		if (commands_next(&commands, &request))
			answer(&request, &reloads, settings->event);
		if (commands.told_to_stop)
			return history_stop(history, error);
	}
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
