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

/* The descriptors that come with a request. */
enum {
	OUTPUT,
	REPORT, /* a pipe, which the task itself does not get */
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
	uint64_t cpu_ns;
	uint64_t succeeded;
};

struct envelope {
	struct msghdr message;
	struct iovec body;
	struct request request;
	alignas(struct cmsghdr) char control[CMSG_SPACE(MAX_DESCRIPTORS * sizeof(int))];
};

/* Readies an envelope to be sent or received, and returns the place of its descriptors. */
static int *envelope_init(struct envelope *envelope, size_t descriptor_count)
{
	size_t size = descriptor_count * sizeof(int);
	struct cmsghdr *header = (struct cmsghdr *)envelope->control;

	memset(envelope, 0, sizeof(*envelope));
	envelope->body = (struct iovec){ &envelope->request, sizeof(envelope->request) };
	envelope->message = (struct msghdr){ .msg_iov = &envelope->body,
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

static uint64_t cpu_ns_of(int who)
{
	struct rusage usage = { 0 };

	getrusage(who, &usage);
	return (uint64_t)((usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * SECOND +
			  (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * MICROSECOND);
}

/* Only its parent can say what a task has cost, since the task may crash or lie. */
static bool supervise(const struct request *request, const int *descriptors)
{
	int status;

	signal(SIGCHLD, SIG_DFL);
	prctl(PR_SET_PDEATHSIG, SIGKILL);

	pid_t task = fork();

	if (task == 0) {
		close(descriptors[REPORT]);
		/* Before _exit(), a sanitizer makes calls that the filter refuses. */
		syscall(SYS_exit_group, !run_task(request, descriptors));
	}
	if (task < 0 || waitpid(task, &status, 0) < 0)
		return false;

	struct report report = { cpu_ns_of(RUSAGE_SELF) + cpu_ns_of(RUSAGE_CHILDREN), status == 0 };

	return file_write(descriptors[REPORT], &report, sizeof(report)) == 0;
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
		struct envelope envelope;
		const int *descriptors = envelope_init(&envelope, MAX_DESCRIPTORS);

		closefrom(STDIN_FILENO + 1);
		if (recvmsg(STDIN_FILENO, &envelope.message, 0) <= 0)
			_exit(0);
		if (!(envelope.message.msg_flags & MSG_CTRUNC) && fork() == 0) {
			close(STDIN_FILENO);
			_exit(!supervise(&envelope.request, descriptors));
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

/* Returns the pipe on which the report will come, or -1. */
static int send_call(const struct sandbox *sandbox, const struct sandbox_call *call, int output)
{
	struct envelope envelope;
	int ends[2];

	if (call->file_count > SANDBOX_MAX_FILES || call->argument_size > SANDBOX_MAX_ARGUMENT ||
	    pipe2(ends, O_CLOEXEC) < 0)
		return -1;

	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	int *descriptors = envelope_init(&envelope, FIRST_FILE + call->file_count);

	descriptors[OUTPUT] = output;
	descriptors[REPORT] = theirs;
	for (size_t i = 0; i < call->file_count; i++)
		descriptors[FIRST_FILE + i] = call->files[i];
	envelope.request.task = call->task;
	envelope.request.file_count = call->file_count;
	envelope.request.timeout_s = call->timeout_s;
	if (call->argument_size)
		memcpy(envelope.request.argument, call->argument, call->argument_size);
	if (TEMP_FAILURE_RETRY(sendmsg(sandbox->socket, &envelope.message, MSG_NOSIGNAL)) < 0)
		return -1;
	return take_descriptor(&ours);
}

int sandbox_run_measured(const struct sandbox *sandbox, const struct sandbox_call *call,
			 uint64_t *cpu_ns)
{
	uint64_t deadline = clock_monotonic() + call->timeout_s * SECOND;
	AUTO_CLOSE int output = memfd_create("hindcast-symbols", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	AUTO_CLOSE int reports = output < 0 ? -1 : send_call(sandbox, call, output);
	struct pollfd wanted = { .fd = reports, .events = POLLIN };
	struct report report = { 0 };

	/* The task has its own notice, but a hung filesystem can keep it from dying. */
	if (reports < 0 ||
	    TEMP_FAILURE_RETRY(poll(&wanted, 1, (int)(call->timeout_s + 1) * 1000)) < 0)
		return -1;
	if ((wanted.revents & POLLIN) && read(reports, &report, sizeof(report)) < 0)
		return -1;
	*cpu_ns += report.cpu_ns;
	if (!report.succeeded) {
		errno = clock_monotonic() < deadline ? ENOEXEC : ETIMEDOUT;
		return -1;
	}
	if (fcntl(output, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) < 0)
		return -1;
	return take_descriptor(&output);
}

int sandbox_run(const struct sandbox *sandbox, const struct sandbox_call *call)
{
	return sandbox_run_measured(sandbox, call, &(uint64_t){ 0 });
}

bool sandbox_has_died(const struct sandbox *sandbox)
{
	struct pollfd end = { .fd = sandbox->socket };

	return poll(&end, 1, 0) > 0 && (end.revents & POLLHUP);
}
