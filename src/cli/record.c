/* hindcast record: perf record's options, and its file. */
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "base/signals.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "perfrecord/record_parse.h"
#include "perfrecord/recording.h"

enum {
	PERF_EXIT_USAGE = 129,
	PERF_EXIT_FAILURE = 255,
	EXIT_BY_SIGNAL = 128, /* plus its number, as in a shell */
	HELP_COLUMN = 36,
	ORPHAN_GRACE_S = 2,
};

static const struct usage usage = {
	.command = "record",
	.synopsis = "[OPTION...] [--] [COMMAND...]",
	.description =
		"Samples events into a perf.data file, as `perf record` does. With a command and "
		"no\n"
		"target it records that command; with neither, every task until it is stopped.\n",
	.examples =
		"  hindcast record -g -- make                      a command, with stacks\n"
		"  sudo hindcast record -e 'sched:*' -a sleep 5    the whole host for 5 seconds\n"
		"  sudo hindcast record -a --overwrite --switch-output\n"
		"                                                  a flight recorder; SIGUSR2 "
		"dumps it\n",
};

static void print(enum recording_message kind, const char *line)
{
	AUTO_BUFFER struct buffer visible = { 0 };

	if (kind == RECORDING_NOTICE) {
		cli_warn("%s", line);
		return;
	}
	text_put_visible(&visible, line);
	fprintf(stderr, "%s\n", buffer_text(&visible));
}

static int die_by(int number)
{
	signal(number, SIG_DFL);
	sigprocmask(SIG_UNBLOCK, SIGNALS(number), NULL);
	raise(number);
	return EXIT_BY_SIGNAL + number;
}

/* Being told to stop is how most recordings end, and no failure. perf dies by the signal. */
static int status_of(const struct recording_outcome *outcome, bool as_perf)
{
	int status = outcome->command_status;

	if (as_perf && (WIFSIGNALED(status) || outcome->signal))
		return die_by(WIFSIGNALED(status) ? WTERMSIG(status) : outcome->signal);
	if (!as_perf && (outcome->signal || outcome->stopped_command))
		return EXIT_SUCCESS;
	return WIFSIGNALED(status) ? EXIT_BY_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}

/* With the daemon gone, nobody else will end what ignored SIGTERM in the session's process group.
 */
static void end_orphans(void)
{
	sleep(ORPHAN_GRACE_S);
	kill(0, SIGKILL);
}

int command_record(int argc, char **argv)
{
	bool as_perf = strcmp(program_invocation_short_name, "perf") == 0;
	CLEANUP(record_options_free) struct record_options options;
	struct recording_outcome outcome;
	struct hc_error error;

	if (record_options_parse(&options, argc, argv, &error) < 0) {
		cli_fail(&error);
		if (as_perf)
			return PERF_EXIT_USAGE;
		return error.code == EINVAL || error.code == ENOENT ? EXIT_USAGE : EXIT_FAILURE;
	}
	if (options.help) {
		usage_print(&usage, record_option_groups(&options).list, HELP_COLUMN);
		return as_perf ? PERF_EXIT_USAGE : EXIT_SUCCESS;
	}
	if (options.dry_run)
		return EXIT_SUCCESS;

	bool failed = recording_run(&options, print, &outcome, &error) < 0;

	if (failed)
		cli_fail(&error);
	if (outcome.abandoned && options.command)
		end_orphans();
	if (failed)
		return as_perf ? PERF_EXIT_FAILURE : EXIT_FAILURE;
	return status_of(&outcome, as_perf);
}
