#include "process/sandbox.h"

#include <poll.h>
#include <signal.h>
#include <stdalign.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "process/confine.h"

/* How long a short slice may last on a busy machine, where the task waits for a CPU. */
#define PATIENCE (400 * MILLISECOND)

/* The descriptors that come with a request. */
enum {
	OUTPUT,
	CHANNEL, /* for slices and reports; the task itself does not get it */
	FIRST_FILE,
	MAX_DESCRIPTORS = FIRST_FILE + SANDBOX_MAX_FILES,
};

struct sandbox {
	pid_t server;
	int socket;
};

struct request {
	sandbox_task *task; /* the server is a fork, so its code lies where ours does */
	size_t file_count;
	unsigned timeout_s;
	alignas(max_align_t) char argument[SANDBOX_MAX_ARGUMENT];
};

struct report {
	uint64_t cpu_ns; /* since the last report */
	uint64_t error;  /* 0 if the task has succeeded, or an errno */
};

struct packet {
	struct msghdr message;
	struct iovec body;
	struct request request;
	alignas(struct cmsghdr) char control[CMSG_SPACE(MAX_DESCRIPTORS * sizeof(int))];
};

/* Readies a packet to be sent or received, and returns the place of its descriptors. */
static int *packet_init(struct packet *packet, size_t descriptor_count)
{
	size_t size = descriptor_count * sizeof(int);
	struct cmsghdr *header = (struct cmsghdr *)packet->control;

	memset(packet, 0, sizeof(*packet));
	packet->body = (struct iovec){ &packet->request, sizeof(packet->request) };
	packet->message = (struct msghdr){ .msg_iov = &packet->body,
					   .msg_iovlen = 1,
					   .msg_control = header,
					   .msg_controllen = CMSG_SPACE(size) };
	header->cmsg_len = CMSG_LEN(size);
	header->cmsg_level = SOL_SOCKET;
	header->cmsg_type = SCM_RIGHTS;
	return (int *)CMSG_DATA(header);
}

static struct reader map_and_close(int given)
{
	bool is_handle = fcntl(given, F_GETFL) & O_PATH;
	int file = is_handle ? file_reopen(given, O_RDONLY | O_NONBLOCK) : given;
	struct stat status;
	void *bytes = fstat(file, &status) < 0
			      ? MAP_FAILED
			      : mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_NORESERVE, file, 0);

	close(file);
	if (is_handle)
		close(given);
	return bytes == MAP_FAILED ? reader_make("", 0)
				   : reader_make(bytes, (size_t)status.st_size);
}

static bool run_task(const struct request *request, const int *descriptors)
{
	struct confinement limits = { SANDBOX_MAX_MEMORY, SANDBOX_MAX_OUTPUT, request->timeout_s };
	struct reader files[SANDBOX_MAX_FILES];
	struct buffer output = { 0 };

	for (size_t i = 0; i < request->file_count; i++)
		files[i] = map_and_close(descriptors[FIRST_FILE + i]);
	return confine(&limits) &&
	       request->task(request->argument, files, request->file_count, &output) &&
	       !output.failed && file_write(descriptors[OUTPUT], output.data, output.size) == 0;
}

/* Ours and the task's, whose clock goes when it is reaped. */
static uint64_t cpu_ns_with(pid_t task, bool is_reaped)
{
	struct rusage usage = { 0 };
	clockid_t clock;

	getrusage(RUSAGE_CHILDREN, &usage);
	return (uint64_t)(clock_read(CLOCK_PROCESS_CPUTIME_ID) +
			  (!is_reaped && clock_getcpuclockid(task, &clock) == 0 ? clock_read(clock)
										: 0) +
			  (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * SECOND +
			  (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * MICROSECOND);
}

/* Lets the task use `slice_ns` by `deadline`, and stops it. Returns an errno, or 0 on success. */
static int run_slice(pid_t task, uint64_t slice_ns, uint64_t deadline)
{
	uint64_t limit_ns = cpu_ns_with(task, false) + slice_ns;
	sigset_t child;
	int status;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	kill(task, SIGCONT);
	for (int64_t left_ns; (left_ns = MIN((int64_t)(limit_ns - cpu_ns_with(task, false)),
					     (int64_t)(deadline - clock_monotonic()))) > 0;) {
		left_ns = MAX(left_ns, MILLISECOND);
		if (sigtimedwait(&child, NULL,
				 &(struct timespec){ left_ns / SECOND, left_ns % SECOND }) > 0)
			break;
	}
	kill(task, SIGSTOP);
	if (waitpid(task, &status, WNOHANG) != task)
		return EINPROGRESS;
	return status == 0 ? 0 : ENOEXEC;
}

/* Runs a slice for each that is asked for. False if the caller hangs up before the task ends. */
static bool run_slices(pid_t task, int channel, uint64_t left_ns)
{
	uint64_t reported_ns = 0;
	bool has_ended = false;

	for (uint64_t slice_ns; !has_ended && read(channel, &slice_ns, sizeof(slice_ns)) > 0;) {
		uint64_t began = clock_monotonic();
		uint64_t length_ns = MIN(MAX(slice_ns, (uint64_t)PATIENCE), left_ns);
		int error = run_slice(task, slice_ns, began + length_ns);

		left_ns -= MIN(clock_monotonic() - began, length_ns);
		has_ended = error != EINPROGRESS;

		uint64_t cpu_ns = MAX(cpu_ns_with(task, has_ended), reported_ns);
		struct report report = { cpu_ns - reported_ns,
					 (uint64_t)(error && !left_ns ? ETIMEDOUT : error) };

		reported_ns = cpu_ns;
		send(channel, &report, sizeof(report), MSG_NOSIGNAL);
	}
	return has_ended;
}

/* Only its parent can say what a task has cost, since the task may crash or lie. */
static void supervise(const struct request *request, const int *descriptors)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP },
		  NULL);
	prctl(PR_SET_PDEATHSIG, SIGKILL);

	pid_t task = fork();

	if (task == 0) {
		close(descriptors[CHANNEL]);
		/* Before _exit(), a sanitizer makes calls that the filter refuses. */
		syscall(SYS_exit_group, !run_task(request, descriptors));
	}
	if (task > 0 && !run_slices(task, descriptors[CHANNEL], request->timeout_s * SECOND)) {
		kill(task, SIGKILL);
		waitpid(task, NULL, 0);
	}
}

/* Ignoring SIGCHLD would do, but would leave the children's CPU time out of every account. */
static void reap_children(UNUSED int number)
{
	int saved = errno;

	while (waitpid(-1, NULL, WNOHANG) > 0)
		continue;
	errno = saved;
}

/* Stays privileged, so that no other user can kill it, and never looks into a file. */
static _Noreturn void serve(int socket)
{
	sigset_t blocked;

	sigfillset(&blocked);
	sigdelset(&blocked, SIGCHLD);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	sigaction(SIGCHLD,
		  &(struct sigaction){ .sa_handler = reap_children, .sa_flags = SA_RESTART }, NULL);
	prctl(PR_SET_NAME, "hindcast-parse");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (dup2(socket, STDIN_FILENO) < 0)
		_exit(1);
	for (;;) {
		struct packet packet;
		const int *descriptors = packet_init(&packet, MAX_DESCRIPTORS);

		closefrom(STDIN_FILENO + 1);
		if (recvmsg(STDIN_FILENO, &packet.message, 0) <= 0)
			_exit(0);
		if (!(packet.message.msg_flags & MSG_CTRUNC) && fork() == 0) {
			close(STDIN_FILENO);
			supervise(&packet.request, descriptors);
			_exit(0);
		}
	}
}

struct sandbox *sandbox_new(struct hc_error *error)
{
	AUTO_FREE struct sandbox *sandbox = malloc(sizeof(*sandbox));
	int ends[2];

	if (!sandbox || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0) {
		error_system(error, "cannot make a socket for the parser of binaries");
		return NULL;
	}

	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];

	sandbox->server = fork();
	if (sandbox->server == 0)
		serve(theirs);
	if (sandbox->server < 0) {
		error_system(error, "cannot start the parser of binaries");
		return NULL;
	}
	sandbox->socket = take_descriptor(&ours);
	return TAKE(sandbox);
}

void sandbox_stop(struct sandbox *sandbox)
{
	if (!sandbox || !sandbox->server)
		return;
	kill(sandbox->server, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(sandbox->server, NULL, 0));
	sandbox->server = 0;
}

void sandbox_free(struct sandbox *sandbox)
{
	if (!sandbox)
		return;
	sandbox_stop(sandbox);
	close(sandbox->socket);
	free(sandbox);
}

/* Returns the channel to the task's supervisor, or -1. */
static int send_call(const struct sandbox *sandbox, const struct sandbox_call *call, int output)
{
	struct packet packet;
	int ends[2];

	if (call->file_count > SANDBOX_MAX_FILES || call->argument_size > SANDBOX_MAX_ARGUMENT ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;

	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	int *descriptors = packet_init(&packet, FIRST_FILE + call->file_count);

	descriptors[OUTPUT] = output;
	descriptors[CHANNEL] = theirs;
	for (size_t i = 0; i < call->file_count; i++)
		descriptors[FIRST_FILE + i] = call->files[i];
	packet.request.task = call->task;
	packet.request.file_count = call->file_count;
	packet.request.timeout_s = call->timeout_s;
	if (call->argument_size)
		memcpy(packet.request.argument, call->argument, call->argument_size);
	if (TEMP_FAILURE_RETRY(sendmsg(sandbox->socket, &packet.message, MSG_NOSIGNAL)) < 0)
		return -1;
	return take_descriptor(&ours);
}

static struct report ask_for_slice(int channel, uint64_t slice_ns, unsigned timeout_s)
{
	struct pollfd wanted = { .fd = channel, .events = POLLIN };
	struct report report = { .error = ENOEXEC }; /* stays if the supervisor has gone */

	send(channel, &slice_ns, sizeof(slice_ns), MSG_NOSIGNAL);
	/* The supervisor keeps the time, but a hung filesystem can keep it from being forked. */
	if (TEMP_FAILURE_RETRY(poll(&wanted, 1, (int)(timeout_s + 1) * 1000)) <= 0)
		report.error = ETIMEDOUT;
	else
		recv(channel, &report, sizeof(report), MSG_DONTWAIT);
	return report;
}

int sandbox_run_slice(const struct sandbox *sandbox, const struct sandbox_call *call,
		      struct sandbox_process *process, uint64_t slice_ns, uint64_t *cpu_ns)
{
	if (!process->is_paused) {
		process->output = memfd_create("hindcast-symbols", MFD_CLOEXEC | MFD_ALLOW_SEALING);
		process->channel =
			process->output < 0 ? -1 : send_call(sandbox, call, process->output);
	}

	struct report report = process->channel < 0
				       ? (struct report){ .error = (uint64_t)errno }
				       : ask_for_slice(process->channel, slice_ns, call->timeout_s);

	*cpu_ns += report.cpu_ns;
	process->is_paused = report.error == EINPROGRESS;
	if (!process->is_paused) {
		close_descriptor(&process->channel);
		if (report.error || fcntl(process->output, F_ADD_SEALS,
					  F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) < 0)
			close_descriptor(&process->output);
	}
	errno = (int)report.error;
	return report.error ? -1 : process->output;
}

void sandbox_end(struct sandbox_process *process)
{
	if (process->is_paused) {
		close(process->channel);
		close(process->output);
	}
	process->is_paused = false;
}

int sandbox_run(const struct sandbox *sandbox, const struct sandbox_call *call)
{
	struct sandbox_process process = { 0 };
	int output;

	/* A slice is measured in CPU time, so it can end just before the time is up. */
	do
		output = sandbox_run_slice(sandbox, call, &process, call->timeout_s * SECOND,
					   &(uint64_t){ 0 });
	while (process.is_paused);
	return output;
}

bool sandbox_has_died(const struct sandbox *sandbox)
{
	struct pollfd end = { .fd = sandbox->socket };

	return poll(&end, 1, 0) > 0 && (end.revents & POLLHUP);
}
