/* hindcast daemon: runs the daemon, and talks to it. */
#include <stdio.h>

#include "base/suggest.h"
#include "base/text.h"
#include "cli/base_options.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "daemon/client.h"
#include "daemon/daemon.h"

enum {
	PERF_EXIT_USAGE = 129,
	PERF_EXIT_FAILURE = 255,
};

struct invocation {
	struct place place;
	bool verbose;
	const char *separator;
	bool foreground;
	const char *session;
};

static const struct usage usage = {
	.command = "daemon",
	.synopsis = "[start|stop|signal|ping|reload|check] [OPTION...]",
	.description = "Runs and controls the recorder. With no action, lists its sessions.\n\n"
		       "  start    start it, and return once it is recording\n"
		       "  stop     stop it, and return once it has gone\n"
		       "  signal   have sessions dump their rings, and print the files\n"
		       "  ping     ask whether sessions answer\n"
		       "  reload   have it read its config now, and say what came of that\n"
		       "  check    check the config and start nothing\n",
	.examples = "  sudo hindcast daemon start                    keep history of this host\n"
		    "  hindcast daemon check --config new.conf       before putting it in place\n"
		    "  sudo hindcast daemon signal --session sched   dump one flight recorder\n",
	.most_operands = 1,
};

#define FIELD(name) offsetof(struct invocation, name)

static const struct option_spec options[] = {
	{ "resctrl", 0, "DIR", option_text, FIELD(place.resctrl),
	  "start: where resctrl is mounted" },
	{ "foreground", 'f', NULL, option_flag, FIELD(foreground),
	  "start: stay here, and log to standard error" },
	{ "session", 0, "NAME", option_text, FIELD(session), "signal, ping: this session alone" },
	{ "verbose", 'v', NULL, option_flag, FIELD(verbose), "list each session's files too" },
	{ "field-separator", 'x', "[=SEP]", option_text, FIELD(separator),
	  "list as fields; SEP is a comma unless attached, as in -x:" },
	{ 0 },
};

static int fail(const struct invocation *invocation, struct hc_error *error)
{
	AUTO_BUFFER struct buffer visible = { 0 };

	if (!invocation->place.as_perf)
		return cli_fail(base_options_complete_advice(&invocation->place, error));
	text_put_visible(&visible, error->message);
	fprintf(stderr, "failed: %s\n", buffer_text(&visible));
	return PERF_EXIT_FAILURE;
}

static void warn_each_line(const struct invocation *invocation, const char *lines)
{
	for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
		struct hc_error line;

		if (end - lines < (ptrdiff_t)sizeof(line.message)) {
			error_set(&line, 0, "%.*s", (int)(end - lines), lines);
			cli_warn("%s",
				 base_options_complete_advice(&invocation->place, &line)->message);
		} else {
			cli_warn("%.*s", (int)(end - lines), lines);
		}
	}
}

static int ask(const struct invocation *invocation, struct request request)
{
	AUTO_ANSWER struct answer answer = { 0 };
	struct hc_error error;
	char base[PATH_MAX];

	if (place_find_base(&invocation->place, base, &error) < 0)
		return fail(invocation, &error);
	if (client_ask(base, &request, &answer, &error) < 0) {
		if (invocation->place.as_perf)
			error_set(&error, error.code, "connect: %s", strerror(error.code));
		return fail(invocation, &error);
	}
	fputs(answer.output, stdout);
	warn_each_line(invocation, answer.warnings);
	if (invocation->place.as_perf)
		return answer.failed ? PERF_EXIT_FAILURE : EXIT_SUCCESS;

	/* Names are in lower case, so only a verdict can be taken for this word. */
	return answer.failed || (request.kind == REQUEST_PING && strstr(answer.output, "FAIL"))
		       ? EXIT_FAILURE
		       : EXIT_SUCCESS;
}

static int list(const struct invocation *invocation)
{
	struct request request = request_make(REQUEST_LIST, "");

	request.list.verbose = invocation->verbose;
	if (invocation->separator)
		request.list.separator = invocation->separator[0] ?: ',';
	return ask(invocation, request);
}

static void show_warnings(const struct config *config)
{
	for (const char *warning = NULL; (warning = config_next_warning(config, warning));)
		cli_warn("%s", warning);
}

static int check(const struct invocation *invocation)
{
	AUTO_CONFIG struct config config = { 0 };
	AUTO_BUFFER struct buffer visible = { 0 };
	struct supervisor supervisor;
	struct hc_error error;
	int result = supervisor_prepare(&supervisor, &invocation->place, &config, &error);

	show_warnings(&config);
	if (result < 0)
		return fail(invocation, &error);
	text_put_visible(&visible, supervisor.config_path);
	if (visible.size)
		printf("%s is valid\n", buffer_text(&visible));
	else
		puts("There is no config, so the defaults hold");
	array_for_each(plan, &config.sessions) {
		buffer_clear(&visible);
		text_put_visible(&visible, plan->run);
		printf("  %s: %s\n", plan->name, buffer_text(&visible));
	}
	return EXIT_SUCCESS;
}

static int start(const struct invocation *invocation)
{
	CLEANUP(supervisor_free) struct supervisor supervisor = { 0 };
	AUTO_CONFIG struct config config = { 0 };
	AUTO_BUFFER struct buffer warnings = { 0 };
	bool as_perf = invocation->place.as_perf;
	struct hc_error error;
	int result = supervisor_prepare(&supervisor, &invocation->place, &config, &error);

	/* In the foreground the log has the warnings. */
	if (result < 0 || !invocation->foreground)
		show_warnings(&config);
	if (result == 0)
		result = invocation->foreground
				 ? daemon_run(&supervisor, &config, as_perf, &error)
				 : daemon_start(&supervisor, &config, as_perf, &warnings, &error);
	warn_each_line(invocation, buffer_text(&warnings));
	if (result == 0)
		return EXIT_SUCCESS;
	result = fail(invocation, &error);

	/* perf has forked, and so succeeded, before it finds the lock taken. */
	return as_perf && !invocation->foreground && error.code == EBUSY ? EXIT_SUCCESS : result;
}

static const struct action {
	const char *name;
	int (*run)(const struct invocation *invocation); /* NULL if it only sends `request` */
	enum request_kind request;
} actions[] = {
	{ "start", .run = start },
	{ "stop", .request = REQUEST_STOP },
	{ "signal", .request = REQUEST_SIGNAL },
	{ "ping", .request = REQUEST_PING },
	{ "reload", .request = REQUEST_RELOAD },
	{ "check", .run = check },
};

static int run(const struct invocation *invocation, const struct action *action)
{
	enum request_kind kind = action->request;
	bool takes_session = kind == REQUEST_SIGNAL || kind == REQUEST_PING;

	if (invocation->foreground && action->run != start)
		return cli_misuse("--foreground goes only with start");
	if (invocation->session && !takes_session)
		return cli_misuse("--session goes only with signal and ping");
	if (action->run)
		return action->run(invocation);
	if (kind == REQUEST_SIGNAL && !invocation->place.as_perf)
		kind = REQUEST_DUMP;
	return ask(invocation,
		   request_make(kind, takes_session ? invocation->session ?: ALL_SESSIONS : ""));
}

static void use_perf_status(int status, void *context UNUSED)
{
	if (status == EXIT_USAGE)
		_exit(PERF_EXIT_USAGE);
}

int command_daemon(int argc, char **argv)
{
	struct invocation invocation = {
		.place.as_perf = strcmp(program_invocation_short_name, "perf") == 0,
	};
	const struct option_group groups[] = {
		{ "Options", place_options, &invocation.place },
		{ NULL, options, &invocation },
		{ 0 },
	};
	struct usage own_usage = usage;
	struct hc_error error;

	if (invocation.place.as_perf) {
		own_usage.help_status = PERF_EXIT_USAGE;
		on_exit(use_perf_status, NULL);
	}

	int first = options_parse(&own_usage, groups, argc, argv);

	if (first == argc)
		return run(&invocation, &(struct action){ .run = list });

	struct suggestion suggestion = { .typed = argv[first] };
	const struct action *action = suggestion_find(&suggestion, actions);

	if (action)
		return run(&invocation, action);
	error_set(&error, EINVAL, "unknown command '%s'", argv[first]);
	if (invocation.place.as_perf)
		return fail(&invocation, &error);
	return cli_misuse("%s%s; see `hindcast help daemon`", error.message,
			  suggestion_hint(&suggestion, ""));
}
