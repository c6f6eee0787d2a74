#include "http/command.h"

#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"
#include "process/child.h"

#define ADVICE "ask for less, or use the command line"

enum {
	POLL_MS = 10,
	EXIT_MISUSED = 2,
};

/* False if its time is up, or the client has gone. */
static bool await(const struct child *child, const struct http_limits *limits,
		  const struct http_request *request, siginfo_t *status)
{
	uint64_t deadline = clock_monotonic() + (uint64_t)limits->time_ns;

	while (!child_has_exited(child, status))
		if (clock_monotonic() >= deadline || !http_pause(request, POLL_MS))
			return false;
	return true;
}

static int read_back(int file, uint64_t limit, struct buffer *contents, struct hc_error *error)
{
	lseek(file, 0, SEEK_SET);
	return file_read_rest(file, "the answer", limit, contents, error);
}

static int explain(const siginfo_t *status, const struct child_options *options,
		   struct http_reply *reply)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct hc_error error;

	if ((uint64_t)lseek(options->output, 0, SEEK_END) >= options->file_bytes)
		return http_refuse(reply, HTTP_UNAVAILABLE, "the answer is larger than %s; " ADVICE,
				   size_format(options->file_bytes).text);
	if (status->si_code != CLD_EXITED)
		return http_refuse(reply, HTTP_INTERNAL_ERROR, "the query died of signal %d",
				   status->si_status);
	if (read_back(options->errors, options->file_bytes, &text, &error) < 0 || text.size == 0)
		return http_refuse(reply, HTTP_INTERNAL_ERROR, "the query failed with status %d",
				   status->si_status);
	for (char *line_end; (line_end = strchr(text.data, '\n'));)
		*line_end = line_end[1] ? ' ' : '\0';
	return http_refuse(
		reply, status->si_status == EXIT_MISUSED ? HTTP_BAD_REQUEST : HTTP_INTERNAL_ERROR,
		"%s", text.data);
}

int64_t http_command_run(char *const *arguments, const struct http_limits *limits,
			 const struct http_request *request, struct http_reply *reply)
{
	AUTO_CLOSE int output = memfd_create("answer", MFD_CLOEXEC);
	AUTO_CLOSE int errors = memfd_create("errors", MFD_CLOEXEC);
	const struct child_options options = { arguments,
					       AT_FDCWD,
					       output,
					       errors,
					       .is_background = true,
					       .memory_bytes = limits->memory_bytes,
					       .file_bytes = limits->output_bytes };
	struct child child;
	struct hc_error error;
	siginfo_t status;

	if (output < 0 || errors < 0 || child_start(&child, &options, &error) < 0) {
		http_refuse(reply, HTTP_UNAVAILABLE, "cannot start a query: %m");
		return 0;
	}
	if (!await(&child, limits, request, &status))
		http_refuse(reply, HTTP_UNAVAILABLE, "the query did not end within %s; " ADVICE,
			    duration_format(limits->time_ns).text);
	else if (status.si_status != 0)
		explain(&status, &options, reply);
	else if (read_back(output, limits->output_bytes, &reply->body, &error) < 0)
		http_refuse(reply, HTTP_INTERNAL_ERROR, "%s", error.message);
	return child_reap(&child, true);
}
