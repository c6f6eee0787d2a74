#include "process/control.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define FIFO_PREFIX "fifo:"
#define DESCRIPTOR_PREFIX "fd:"
#define ACK "ack\n" /* and its NUL */

/* The requests that may come on the FIFO. The last three are not perf's. */
static const char *const verbs[] = {
	[MESSAGE_ENABLE] = "enable",     [MESSAGE_DISABLE] = "disable",
	[MESSAGE_EVLIST] = "evlist",     [MESSAGE_SNAPSHOT] = "snapshot",
	[MESSAGE_STOP] = "stop",         [MESSAGE_PING] = "ping",
	[MESSAGE_DUMP] = "dump",         [MESSAGE_COPY] = "copy",
	[MESSAGE_MONITORS] = "monitors",
};

static bool is_descriptor(const char *text, size_t length)
{
	return length > 0 && length < 10 && strspn(text, "0123456789") == length;
}

int control_check(const char *specification, struct hc_error *error)
{
	if (has_prefix(specification, FIFO_PREFIX) &&
	    strcspn(specification + strlen(FIFO_PREFIX), ",") > 0)
		return 0;
	if (has_prefix(specification, DESCRIPTOR_PREFIX)) {
		const char *first = specification + strlen(DESCRIPTOR_PREFIX);
		const char *comma = strchrnul(first, ',');

		if (is_descriptor(first, (size_t)(comma - first)) &&
		    (!*comma || is_descriptor(comma + 1, strlen(comma + 1))))
			return 0;
	}
	return error_set(error, EINVAL, "'%s' is neither fifo:CONTROL[,ACK] nor fd:CONTROL[,ACK]",
			 specification);
}

/* As a writer too, so that opening does not wait and a writer that leaves is no hang-up. */
static int open_fifo(const char *path, struct hc_error *error)
{
	AUTO_CLOSE int fifo = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
	struct stat file;

	if (fifo < 0 || fstat(fifo, &file) < 0)
		return error_system(error, "cannot open the control FIFO %s", path);
	if (!S_ISFIFO(file.st_mode))
		return error_set(error, EINVAL, "%s is not a FIFO; make one with mkfifo", path);
	return take_descriptor(&fifo);
}

static int adopt_descriptor(const char *number, struct hc_error *error)
{
	int descriptor = (int)strtol(number, NULL, 10);
	int flags = fcntl(descriptor, F_GETFL);

	if (flags < 0 || fcntl(descriptor, F_SETFL, flags | O_NONBLOCK) < 0)
		return error_system(error, "cannot use descriptor %d for control", descriptor);
	return descriptor;
}

static bool is_channel(int socket)
{
	int type;
	struct ucred peer;

	return getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) }) == 0 &&
	       type == SOCK_SEQPACKET &&
	       getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) ==
		       0 &&
	       peer.pid == getppid();
}

/* It moves, so that no command that this process runs can read or write it. */
static int adopt_channel(struct control *control, struct hc_error *error)
{
	if (!is_channel(STDIN_FILENO))
		return 0;
	if ((control->channel = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)) < 0 ||
	    close(STDIN_FILENO) < 0 || open("/dev/null", O_RDONLY) < 0)
		return error_system(error, "cannot take over the daemon's channel");
	return 0;
}

int control_open(struct control *control, const char *specification, struct hc_error *error)
{
	*control = CONTROL_CLOSED;
	if (control_check(specification, error) < 0 || adopt_channel(control, error) < 0)
		return -1;

	int (*open_end)(const char *, struct hc_error *) =
		has_prefix(specification, FIFO_PREFIX) ? open_fifo : adopt_descriptor;
	AUTO_FREE char *names = strdup(strchr(specification, ':') + 1);
	char *acks = names;

	if (!names)
		return error_memory(error);
	control->commands = open_end(strsep(&acks, ","), error);
	if (control->commands < 0 || (acks && *acks && (control->acks = open_end(acks, error)) < 0))
		return -1;
	return 0;
}

void control_close(struct control *control)
{
	close_descriptor(&control->channel);
	close_descriptor(&control->commands);
	close_descriptor(&control->acks);
}

/* perf's daemon does not terminate its commands, so one also ends where the FIFO runs dry. */
static size_t read_line(struct control *control, char *line, size_t size)
{
	size_t length = 0;

	for (size_t taken = 0; taken < PIPE_BUF; taken++) {
		char byte;
		ssize_t result = TEMP_FAILURE_RETRY(read(control->commands, &byte, 1));

		if (result == 0)
			close_descriptor(&control->commands);
		if (result <= 0)
			break;
		if (byte == '\n' || byte == '\0') {
			if (length > 0)
				break;
		} else if (length < size - 1) {
			line[length++] = byte;
		}
	}
	while (length > 0 && strchr(" \t\r", line[length - 1]))
		length--;
	line[length] = '\0';
	return length;
}

bool control_next(struct control *control, struct message *request)
{
	char line[sizeof(request->texts)];
	const char *argument = line;

	if (message_receive(&control->channel, request))
		return true;
	if (control->commands < 0 || read_line(control, line, sizeof(line)) == 0)
		return false;
	for (uint32_t kind = 0; kind < LENGTH(verbs); kind++)
		if (verbs[kind] && has_prefix(line, verbs[kind])) {
			request->kind = kind;
			argument += strlen(verbs[kind]);
		}
	message_set_text(request, 0, argument + strspn(argument, " \t"));
	return true;
}

void control_reply(const struct control *control, uint32_t id, struct message *reply)
{
	struct message done = { .kind = MESSAGE_DONE };

	reply = reply ?: &done;
	reply->id = id;
	if (id)
		message_send(control->channel, reply);
	else if (control->acks >= 0)
		TEMP_FAILURE_RETRY(write(control->acks, ACK, sizeof(ACK)));
}
