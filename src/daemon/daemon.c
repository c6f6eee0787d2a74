#include "daemon/daemon.h"

#include <sys/wait.h>
#include <syslog.h>

#include "base/file.h"
#include "base/signals.h"
#include "daemon/base_lock.h"
#include "daemon/base_repair.h"
#include "daemon/readiness.h"
#include "daemon/server.h"

#define START_TIMEOUT_NS (2 * MINUTE)

struct daemon {
	struct supervisor *supervisor;
	struct server server;
	struct readiness readiness;
	struct base_repair repair;
	struct hc_error lost_base; /* why it had to stop; else its code is 0 */
	bool has_started;
	int signals;
	/*
	 * In the background, a channel to the process that waits in daemon_start(). It gets a
	 * MESSAGE_WARNING for each failed session, and then MESSAGE_DONE or MESSAGE_FAILED.
	 */
	int starter;
};

static int catch_signals(struct hc_error *error)
{
	static const int ignored[] = { SIGIO, SIGPIPE, SIGUSR1, SIGUSR2, SIGXFSZ };

	for (size_t i = 0; i < LENGTH(ignored); i++)
		signal(ignored[i], SIG_IGN);
	return signals_catch(SIGNALS(SIGCHLD, SIGHUP, SIGINT, SIGTERM), NULL, error);
}

static void take_signals(struct daemon *daemon)
{
	struct signalfd_siginfo received;

	while (read(daemon->signals, &received, sizeof(received)) > 0) {
		AUTO_CONFIG struct config config = { 0 };
		struct hc_error logged;

		if (received.ssi_signo == SIGHUP)
			supervisor_reload(daemon->supervisor, &config, &logged);
		else if (received.ssi_signo != SIGCHLD)
			supervisor_stop(daemon->supervisor,
					received.ssi_signo == SIGINT ? "SIGINT" : "SIGTERM");
	}
}

static void wait_for_work(const struct daemon *daemon, uint64_t until)
{
	/* Removed sessions may linger beyond the limit. Their replies keep until the next turn. */
	struct pollfd interests[CLIENT_LIMIT + SESSION_LIMIT + SERVICE_LIMIT + 2];
	size_t count = server_interests(&daemon->server, interests);
	uint64_t now = clock_monotonic();

	interests[count++] = (struct pollfd){ .fd = daemon->signals, .events = POLLIN };
	array_for_each(session, &daemon->supervisor->site.sessions)
		if ((*session)->child.pid && count < LENGTH(interests))
			interests[count++] = (struct pollfd){ .fd = (*session)->child.channel,
							      .events = POLLIN };
	poll(interests, count, until > now ? (int)((until - now) / MILLISECOND) + 1 : 0);
}

static void repair_base(struct daemon *daemon)
{
	struct supervisor *supervisor = daemon->supervisor;

	if (supervisor->stopping ||
	    base_repair_advance(&daemon->repair, supervisor, &daemon->server, clock_monotonic(),
				&daemon->lost_base) == 0)
		return;
	/* In the background, the log may have gone with the base. */
	if (supervisor->site.log.directory >= 0)
		syslog(LOG_DAEMON | LOG_ERR, "stopping: %s", daemon->lost_base.message);
	supervisor_stop(supervisor, daemon->lost_base.message);
}

static void notify_manager(struct daemon *daemon)
{
	const struct supervisor *supervisor = daemon->supervisor;

	readiness_follow(&daemon->readiness,
			 &(struct daemon_progress){ .has_started = daemon->has_started,
						    .is_settled = supervisor_is_settled(supervisor),
						    .is_stopping = supervisor->stopping,
						    .reloads = supervisor->reloads,
						    .status = supervisor->rejection.message },
			 clock_monotonic());
}

static void serve_until(struct daemon *daemon, bool (*reached)(const struct supervisor *))
{
	for (;;) {
		take_signals(daemon);
		repair_base(daemon);

		uint64_t next = supervisor_advance(daemon->supervisor, clock_monotonic());

		server_advance(&daemon->server, daemon->supervisor, clock_monotonic());
		notify_manager(daemon);
		if (reached(daemon->supervisor))
			return;
		wait_for_work(daemon, next);
	}
}

static bool has_started(const struct supervisor *supervisor)
{
	const struct session *history = site_history(&supervisor->site);

	return supervisor_is_settled(supervisor) ||
	       (history && history->supervision.state == SESSION_FAILED) ||
	       clock_monotonic() - supervisor->since > START_TIMEOUT_NS;
}

static bool has_stopped(const struct supervisor *supervisor)
{
	return supervisor->stopping && supervisor->site.sessions.count == 0 &&
	       !triggers_are_busy(&supervisor->triggers);
}

static int start_sessions(struct daemon *daemon, const struct config *config,
			  struct hc_error *error)
{
	if (supervisor_follow(daemon->supervisor, config, error) < 0)
		return -1;
	serve_until(daemon, has_started);

	const struct session *history = site_history(&daemon->supervisor->site);

	if (!history || history->supervision.state == SESSION_RUNNING ||
	    daemon->supervisor->stopping)
		return 0;
	return error_set(error, EIO, "history cannot start: %s",
			 history->supervision.state == SESSION_FAILED ? history->reason.message
								      : "it does not answer");
}

static int leave_terminal(struct site *site, struct hc_error *error)
{
	AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (log_open(&site->log, site->directory, false, error) < 0)
		return error_prefix(error, "%s", site->base);
	if (setsid() < 0 || chdir("/") < 0 || dup2(nothing, STDIN_FILENO) < 0 ||
	    dup2(site->log.descriptor, STDOUT_FILENO) < 0 ||
	    dup2(site->log.descriptor, STDERR_FILENO) < 0)
		return error_system(error, "cannot go into the background");
	return 0;
}

/* The lock and the base stay open until the process exits. */
static int take_base(struct daemon *daemon, bool as_perf, struct hc_error *error)
{
	struct supervisor *supervisor = daemon->supervisor;
	struct site *site = &supervisor->site;

	daemon->server = SERVER_CLOSED;
	daemon->repair = (struct base_repair){ as_perf, .marker = -1 };
	if ((daemon->signals = catch_signals(error)) < 0 ||
	    (site->directory = base_lock_directory(site->base, as_perf, error)) < 0 ||
	    (daemon->repair.lock = base_lock_take(site->directory, site->base, as_perf, error)) <
		    0 ||
	    (daemon->starter >= 0 && leave_terminal(site, error) < 0))
		return -1;
	if (server_listen(&daemon->server, site->directory, error) < 0)
		return error_prefix(error, "%s", site->base);
	log_printf(&site->log, "daemon started, pid %d: hindcast %s, base %s, config %s", getpid(),
		   HINDCAST_VERSION, site->base,
		   supervisor->config_path[0] ? supervisor->config_path : "none");
	return 0;
}

static void tell_starter(const struct daemon *daemon, enum message_kind kind,
			 const struct hc_error *error)
{
	struct message message = { kind, .numbers = { (uint64_t)error->code } };

	message_set_text(&message, 0, error->message);
	message_send(daemon->starter, &message);
}

static void announce_start(struct daemon *daemon)
{
	daemon->has_started = true;
	notify_manager(daemon);
	array_for_each(session, &daemon->supervisor->site.sessions) {
		struct hc_error warning = (*session)->reason;

		error_prefix(&warning, "session %s has failed, and will be tried again",
			     (*session)->plan.name);
		if ((*session)->supervision.state == SESSION_FAILED)
			tell_starter(daemon, MESSAGE_WARNING, &warning);
	}
	tell_starter(daemon, MESSAGE_DONE, &(struct hc_error){ 0 });
	close_descriptor(&daemon->starter);
}

static int run(struct daemon *daemon, const struct config *config, bool as_perf,
	       struct hc_error *error)
{
	if (take_base(daemon, as_perf, error) < 0)
		return -1;

	int result = start_sessions(daemon, config, error);

	if (result < 0)
		supervisor_stop(daemon->supervisor, error->message);
	else
		announce_start(daemon);
	serve_until(daemon, has_stopped);
	server_close(&daemon->server);
	log_printf(&daemon->supervisor->site.log, "daemon stopped, pid %d", getpid());
	if (!daemon->lost_base.code)
		return result;
	return error_set(error, ENOENT, "%s", daemon->lost_base.message);
}

/*
 * A descriptor that the caller left open would stay open for months. A standard one that it closed
 * would be taken by a file of ours, and then overwritten.
 */
static void close_inherited(void)
{
	for (int spare = 0; spare >= 0 && spare <= STDERR_FILENO;)
		spare = open("/dev/null", O_RDWR);
	closefrom(STDERR_FILENO + 1);
	signal(SIGCHLD, SIG_DFL);
}

int daemon_run(struct supervisor *supervisor, const struct config *config, bool as_perf,
	       struct hc_error *error)
{
	struct daemon daemon = { .supervisor = supervisor, .starter = -1 };

	close_inherited();
	readiness_open(&daemon.readiness, &supervisor->site.log);
	return run(&daemon, config, as_perf, error);
}

static int await_start(pid_t pid, int *channel, struct buffer *warnings, struct hc_error *error)
{
	struct message message;

	while (message_receive(channel, &message) && message.kind == MESSAGE_WARNING)
		buffer_printf(warnings, "%s\n", message_text(&message, 0));
	if (message.kind == MESSAGE_DONE)
		return 0;
	waitpid(pid, NULL, 0);
	if (message.kind == MESSAGE_FAILED)
		return error_set(error, (int)message.numbers[0], "%s", message_text(&message, 0));
	return error_set(error, EIO, "the daemon died as it started; try it with -f");
}

int daemon_start(struct supervisor *supervisor, const struct config *config, bool as_perf,
		 struct buffer *warnings, struct hc_error *error)
{
	int ends[2];

	close_inherited();
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return error_system(error, "cannot make a socket");

	AUTO_CLOSE int report = ends[0];
	struct daemon daemon = { .supervisor = supervisor, .starter = ends[1] };
	pid_t pid = fork();

	if (pid == 0) {
		close_descriptor(&report);
		if (run(&daemon, config, as_perf, error) == 0)
			_exit(EXIT_SUCCESS);
		tell_starter(&daemon, MESSAGE_FAILED, error);
		_exit(EXIT_FAILURE);
	}
	close(daemon.starter);
	if (pid < 0)
		return error_system(error, "cannot start the daemon's process");
	return await_start(pid, &report, warnings, error);
}
