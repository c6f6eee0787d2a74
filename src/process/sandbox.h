/*
 * Runs code on untrusted files, each time in a new process that has no privileges, no descriptors
 * but its output, a handful of system calls, and limits on its memory and time.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/reader.h"
#include "base/units.h"

#define SANDBOX_MAX_FILES 6
#define SANDBOX_MAX_ARGUMENT 512
#define SANDBOX_MAX_OUTPUT (256 * MIB)
#define SANDBOX_MAX_MEMORY (2 * GIB)

struct sandbox;

/* `files` holds private, writable views of the call's files. Returns whether `output` is good. */
typedef bool sandbox_task(const void *argument, const struct reader *files, size_t file_count,
			  struct buffer *output);

struct sandbox_call {
	sandbox_task *task;
	const void *argument; /* copied, so it can hold no pointers */
	size_t argument_size;
	const int *files;
	size_t file_count;
	unsigned timeout_s; /* not counting pauses */
};

/* A task that runs in slices. A zeroed one has not begun. */
struct sandbox_process {
	bool is_paused; /* it then owns the descriptors */
	int channel;
	int output;
};

/* Forks the process that the others are forked from, so call it before starting any thread. */
struct sandbox *sandbox_new(struct hc_error *error);

/* Makes the calls under way fail at once, and all later ones. */
void sandbox_stop(struct sandbox *sandbox);
void sandbox_free(struct sandbox *sandbox);

/*
 * Waits for a task, and returns a sealed memfd of its output; or -1, with errno ENOEXEC if the task
 * failed and ETIMEDOUT if its time ran out. The output deserves no more trust than the files, which
 * may be O_PATH handles. Several threads may call at once.
 */
int sandbox_run(const struct sandbox *sandbox, const struct sandbox_call *call);

/*
 * The same, but begins or continues the task, and stops its process once it has used about
 * `slice_ns`: errno is then EINPROGRESS. Adds the slice's CPU time to `cpu_ns`, by the kernel's
 * account, even if the task failed.
 */
int sandbox_run_slice(const struct sandbox *sandbox, const struct sandbox_call *call,
		      struct sandbox_process *process, uint64_t slice_ns, uint64_t *cpu_ns);

/* Kills the task if it is paused. */
void sandbox_end(struct sandbox_process *process);

/* Whether the server has been killed, so that every call will fail. */
bool sandbox_has_died(const struct sandbox *sandbox);
