#include "cli/service.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>

#include "base/clock.h"
#include "base/lock_file.h"
#include "cli/options.h"
#include "process/privileges.h"

static const struct option_spec options[] = {
	{ "base", 0, "DIR", option_text, 0, "the daemon's base" },
	{ 0 },
};

bool service_wait(struct service_process *process, int timeout_ms)
{
	int64_t deadline = clock_read(CLOCK_MONOTONIC) + timeout_ms * MILLISECOND;
	struct commands *commands = &process->commands;
	struct pollfd any = { .fd = commands->any, .events = POLLIN };

	while (!commands->told_to_stop && poll(&any, 1, timeout_ms) != 0) {
		for (struct message request; commands_next(commands, &request);)
			if (request.kind == MESSAGE_STOP || request.kind == MESSAGE_PING)
				control_reply(&commands->control, request.id, NULL);
		timeout_ms = (int)(MAX(deadline - clock_read(CLOCK_MONOTONIC), 0) / MILLISECOND);
	}
	return !commands->told_to_stop;
}

static int run(struct service_process *process, service_body *body, struct hc_error *error)
{
	AUTO_CLOSE int directory = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	/* The service of a daemon that was killed may not have ended yet. */
	int lock = lock_file_await(directory);

	if (lock < 0)
		return error_system(error, "cannot take the file " LOCK_FILE " in its directory");
	signal(SIGPIPE, SIG_IGN);

	bool is_ready = commands_open(&process->commands, error) == 0 &&
			privileges_drop(directory, error) == 0;
	int result = is_ready ? body(process, error) : -1;

	commands_close(&process->commands);
	lock_file_release(directory, &lock);
	return result;
}

int service_main(const struct service *service, service_body *body, int argc, char **argv)
{
	const struct usage usage = {
		.command = service->command,
		.synopsis = "--base DIR [KEY=VALUE...]",
		.description = "A process of the daemon's. `hindcast daemon start` runs it.\n",
		.most_operands = INT_MAX,
	};
	struct service_process process = { .commands = COMMANDS_CLOSED };
	const struct option_group groups[] = { { "Options", options, &process.base }, { 0 } };
	struct hc_error error;

	for (int i = options_parse(&usage, groups, argc, argv); i < argc; i++)
		if (keys_read_word(service->keys, &process.settings, argv[i], &error) < 0)
			return cli_misuse("%s", error.message);
	if (!process.base || !process.settings.values[0][0])
		return cli_misuse("the daemon runs this command when its config has [%s] %s",
				  service->section, service->keys[0].name);
	if (service->check && service->check(&process.settings, &error) < 0)
		return cli_misuse("%s", error.message);
	return run(&process, body, &error) < 0 ? cli_fail(&error) : EXIT_SUCCESS;
}
