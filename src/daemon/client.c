#include "daemon/client.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/pidfd.h>

#include "base/checked_path.h"
#include "base/file.h"
#include "base/units.h"
#include "daemon/daemon_marker.h"

#define REPLY_LIMIT (16 * MIB)

enum {
	/* The daemon has its own, shorter limit for each thing that it waits for. */
	SHORT_TIMEOUT_S = 15,
	LONG_TIMEOUT_S = 150,
	/* For a daemon whose socket was removed to make it again. */
	REPAIR_TIMEOUT_MS = 4000,
	POLL_MS = 50,
};

struct request request_make(enum request_kind kind, const char *session)
{
	struct request request;

	memset(&request, 0, sizeof(request));
	request.kind = kind < REQUEST_STATUS ? (int32_t)kind : REQUEST_LIST;
	if (kind >= REQUEST_STATUS)
		request.ours.kind = (int32_t)kind;
	else if (kind == REQUEST_SIGNAL)
		request.signal.number = SIGUSR2;
	snprintf(kind == REQUEST_PING ? request.ping.session : request.ours.session,
		 REQUEST_NAME_SIZE, "%s", session);
	return request;
}

static int explain(const char *base, int code, struct hc_error *error)
{
	if (code == ENOENT || code == ECONNREFUSED)
		return error_set(
			error, code,
			"no daemon is running on %s; start one with `hindcast daemon start`", base);
	if (code == EACCES)
		return error_set(error, code, "only root and its owner may use the daemon on %s",
				 base);
	if (code == EAGAIN)
		return error_set(error, code,
				 "the daemon on %s does not answer; %s/lock has its pid", base,
				 base);
	if (code == EPIPE || code == ECONNRESET)
		return error_set(error, code,
				 "the daemon on %s hung up: it is stopping, or has too many "
				 "clients, or serves only root and its owner",
				 base);
	return error_set(error, code, "cannot reach the daemon on %s: %s", base, strerror(code));
}

/* A link in its place gives a handle on the link, which refuses the connection. */
static int find_socket(const char *base, struct hc_error *error)
{
	char path[PATH_MAX + sizeof(SOCKET_NAME)];

	snprintf(path, sizeof(path), "%s/" SOCKET_NAME, base);
	for (int waited_ms = 0;; waited_ms += POLL_MS) {
		int file = checked_open(path, O_PATH | O_NOFOLLOW, error);
		int code = errno;

		if (file >= 0 || code == EPERM)
			return file;
		if (code != ENOENT || waited_ms >= REPAIR_TIMEOUT_MS ||
		    !daemon_marker_is_announced(base))
			return explain(base, code, error);
		poll(NULL, 0, POLL_MS);
	}
}

static int connect_to(const char *base, int timeout_s, struct hc_error *error)
{
	struct timeval timeout = { .tv_sec = timeout_s };
	AUTO_CLOSE int link = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	AUTO_CLOSE int file = find_socket(base, error);
	struct sockaddr_un address = socket_address(file, "");

	if (file < 0)
		return -1;
	if (link < 0 || setsockopt(link, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) < 0 ||
	    setsockopt(link, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) < 0 ||
	    connect(link, (struct sockaddr *)&address, sizeof(address)) < 0)
		return explain(base, errno, error);
	return take_descriptor(&link);
}

static int unpack(const char *base, struct answer *answer, struct hc_error *error)
{
	const char *text = answer->reply.data;
	size_t length = strlen(text);

	if (answer->reply.size == 0)
		return explain(base, EPIPE, error);
	if ((text[0] != REPLY_DONE && text[0] != REPLY_FAILED) || length == answer->reply.size)
		return error_set(error, EPROTO,
				 "the daemon on %s is perf's; stop it and start hindcast's", base);
	answer->failed = text[0] == REPLY_FAILED;
	answer->output = text + 1;
	answer->warnings = text + length + 1;
	return 0;
}

int client_ask(const char *base, const struct request *request, struct answer *answer,
	       struct hc_error *error)
{
	int32_t kind = request_kind(request);
	bool is_slow = kind == REQUEST_STOP || kind == REQUEST_RELOAD || kind == REQUEST_DUMP;
	AUTO_CLOSE int link = connect_to(base, is_slow ? LONG_TIMEOUT_S : SHORT_TIMEOUT_S, error);

	if (link < 0)
		return -1;

	struct ucred daemon = socket_peer(link);
	bool stops = kind == REQUEST_STOP;

	/* A stop has no reply, so a refusal would look like consent. */
	if (stops && geteuid() != 0 && geteuid() != daemon.uid)
		return explain(base, EACCES, error);

	/* -1 for a daemon in a pid namespace that is hidden from here. Its hang-up must then do. */
	AUTO_CLOSE int peer = stops ? pidfd_open(daemon.pid, 0) : -1;
	struct pollfd gone = { .fd = peer, .events = POLLIN };

	if (send(link, request, sizeof(*request), MSG_NOSIGNAL) < 0)
		return explain(base, errno, error);
	if (file_read_rest(link, "the reply", REPLY_LIMIT, &answer->reply, error) < 0)
		return explain(base, error->code, error);
	if (peer >= 0 && poll(&gone, 1, LONG_TIMEOUT_S * 1000) != 1)
		return error_set(error, ETIMEDOUT,
				 "the daemon on %s has not stopped; see %s/output", base, base);
	answer->output = answer->reply.data;
	answer->warnings = "";
	return kind >= REQUEST_STATUS ? unpack(base, answer, error) : 0;
}

void answer_free(struct answer *answer)
{
	buffer_free(&answer->reply);
}
