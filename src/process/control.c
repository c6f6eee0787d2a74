#include "process/control.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define FIFO_PREFIX "fifo:"
#define DESCRIPTOR_PREFIX "fd:"

static const char *const verbs[] = {
	[CONTROL_ENABLE] = "enable",
	[CONTROL_DISABLE] = "disable",
	[CONTROL_EVLIST] = "evlist",
	[CONTROL_SNAPSHOT] = "snapshot",
	[CONTROL_STOP] = "stop",
	[CONTROL_PING] = "ping",
	[CONTROL_DUMP] = "dump",
	[CONTROL_COPY] = "copy",
	[CONTROL_TRIGGER_NOTICE] = "alarm",
	[CONTROL_MONITORS] = "monitors",
};

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_descriptor(const char *text, size_t length)
{
	return length > 0 && length < 10 && strspn(text, "0123456789") == length;
}

int control_check(const char *specification, struct hc_error *error)
{
	if (starts_with(specification, FIFO_PREFIX) &&
	    strcspn(specification + strlen(FIFO_PREFIX), ",") > 0)
		return 0;
	if (starts_with(specification, DESCRIPTOR_PREFIX)) {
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

int control_open(struct control *control, const char *specification, struct hc_error *error)
{
	*control = CONTROL_CLOSED;
	if (control_check(specification, error) < 0)
		return -1;

	int (*open_end)(const char *, struct hc_error *) =
		starts_with(specification, FIFO_PREFIX) ? open_fifo : adopt_descriptor;
	AUTO_FREE char *names = strdup(strchr(specification, ':') + 1);
	char *acks = names;

	if (!names)
		return error_memory(error);
	control->commands = open_end(strsep(&acks, ","), error);
	if (control->commands < 0)
		return -1;
	if (acks && *acks && (control->acks = open_end(acks, error)) < 0) {
		control_close(control);
		return -1;
	}
	return 0;
}

void control_close(struct control *control)
{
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

		control->hung_up = result == 0;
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

bool control_next(struct control *control, struct control_command *command)
{
	char line[sizeof(command->argument)];
	const char *argument = line;

	if (control->commands < 0 || read_line(control, line, sizeof(line)) == 0)
		return false;
	command->verb = CONTROL_UNKNOWN;
	for (size_t verb = CONTROL_UNKNOWN + 1; verb < LENGTH(verbs); verb++)
		if (starts_with(line, verbs[verb])) {
			command->verb = (enum control_verb)verb;
			argument += strlen(verbs[verb]);
		}
	snprintf(command->argument, sizeof(command->argument), "%s",
		 argument + strspn(argument, " \t"));
	return true;
}

void control_ack(const struct control *control)
{
	if (control->acks >= 0)
		TEMP_FAILURE_RETRY(write(control->acks, CONTROL_ACK, sizeof(CONTROL_ACK)));
}
