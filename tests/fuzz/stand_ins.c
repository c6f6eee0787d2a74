#include "stand_ins.h"

#include <fnmatch.h>

#include "daemon/supervisor.h"
#include "elf/function_offset.h"
#include "fleet/clickhouse.h"
#include "fuzz.h"
#include "host/tracefs.h"
#include "process/sandbox.h"
#include "symbols/jit/jit_file.h"
#include "symbols/process_files.h"

/* Declares fake_NAME, with NAME's type and the symbol that the linker's --wrap calls for. */
#define STAND_IN(name) __typeof__(name) fake_##name __asm__("__wrap_" #name)

STAND_IN(clickhouse_ask);
STAND_IN(function_offset_find);
STAND_IN(hc_events_open);
STAND_IN(jit_file_read_recorded);
STAND_IN(open_debug_files);
STAND_IN(open_regular_file);
STAND_IN(open_recorded_file);
STAND_IN(sandbox_free);
STAND_IN(sandbox_new);
STAND_IN(sandbox_run);
STAND_IN(supervisor_reload);
STAND_IN(supervisor_stop);
STAND_IN(tracefs_find);

struct stand_ins stand_ins;

int fake_clickhouse_ask(UNUSED struct clickhouse *client, UNUSED struct buffer *statement,
			struct buffer *reply, UNUSED struct hc_error *error)
{
	struct reader part = fuzz_part(&stand_ins.replies);

	buffer_clear(reply);
	buffer_put(reply, part.next, part.left);
	return 0;
}

int fake_function_offset_find(const char *path, const char *name, uint64_t *offset,
			      UNUSED struct hc_error *error)
{
	*offset = strlen(path) + strlen(name);
	return 0;
}

int fake_hc_events_open(UNUSED struct hc_events *events, UNUSED const struct hc_target *target,
			struct hc_error *error)
{
	return error_set(error, EACCES, "a fuzzer opens no event");
}

void fake_jit_file_read_recorded(UNUSED struct jit_file *file, UNUSED pid_t pid,
				 UNUSED int64_t started, UNUSED size_t limit,
				 UNUSED struct jit_news *news)
{
}

size_t fake_open_debug_files(UNUSED int root, UNUSED const char *path,
			     UNUSED const struct outline *outline,
			     /* NOLINTNEXTLINE(readability-non-const-parameter) */
			     UNUSED int files[MAX_DEBUG_FILES])
{
	return 0;
}

int fake_open_regular_file(UNUSED const char *path)
{
	errno = ENOENT;
	return stand_ins.binary ? open(stand_ins.binary, O_RDONLY | O_CLOEXEC) : -1;
}

int fake_open_recorded_file(const struct mapped_file *file, UNUSED struct file_stamp *stamp)
{
	return fake_open_regular_file(file->path);
}

void fake_sandbox_free(struct sandbox *sandbox)
{
	free(sandbox);
}

struct sandbox *fake_sandbox_new(UNUSED struct hc_error *error)
{
	return malloc(1);
}

int fake_sandbox_run(UNUSED const struct sandbox *sandbox, const struct sandbox_call *call)
{
	if (stand_ins.outputs.left)
		return open(fuzz_file(fuzz_part(&stand_ins.outputs)), O_RDONLY | O_CLOEXEC);
	return fcntl(call->files[0], F_DUPFD_CLOEXEC, 0);
}

int fake_supervisor_reload(UNUSED struct supervisor *supervisor, UNUSED struct config *config,
			   struct hc_error *error)
{
	return error_set(error, ENOENT, "a fuzzer starts no session");
}

void fake_supervisor_stop(UNUSED struct supervisor *supervisor, UNUSED const char *why)
{
}

int fake_tracefs_find(const char *system_glob, const char *event_glob, tracepoint_visitor *visit,
		      void *context, struct hc_error *error)
{
	static const char *const known[][2] = {
		{ "oom", "mark_victim" },
		{ "sched", "sched_switch" },
		{ "sched", "sched_wakeup" },
	};
	int count = 0;

	for (size_t i = 0; i < LENGTH(known); i++) {
		char name[64];

		if (fnmatch(system_glob, known[i][0], 0) || fnmatch(event_glob, known[i][1], 0))
			continue;
		snprintf(name, sizeof(name), "%s:%s", known[i][0], known[i][1]);
		if (visit(name, i + 1, context, error) < 0)
			return -1;
		count++;
	}
	return count;
}
