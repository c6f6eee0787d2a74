#include "symbolizer/symbolizer.h"

#include <string.h>

#include "base/text.h"
#include "identity/service.h"
#include "identity/tracker.h"
#include "symbolizer/offline.h"
#include "symbols/binaries/binaries.h"
#include "symbols/binaries/loader.h"
#include "symbols/binaries/moved_code.h"
#include "symbols/cache/name_pages.h"
#include "symbols/jit/jit.h"
#include "symbols/kernel/kernel.h"
#include "unwind/arch.h"

#define MAX_SAMPLE_AGE (5 * SECOND)

struct symbolizer {
	struct offline *offline; /* if set, it answers, and the rest is unused */
	struct name_account account;
	struct binaries *binaries;
	struct jit *jit;
	struct moved_code *moved;
	struct kernel *kernel;
	uint64_t held; /* or 0 */
};

struct symbolizer *symbolizer_new(const struct symbolizer_options *options, struct hc_error *error)
{
	struct symbolizer *symbolizer = allocate(sizeof(*symbolizer), error);

	if (!symbolizer)
		return NULL;
	symbolizer->account =
		(struct name_account){ options->budget, .parses_at_once = options->parses_at_once };
	/* The fork comes first, so that no kernel address is ever in the sandbox's memory. */
	if (!(symbolizer->binaries = binaries_new(&options->cache, BINARIES_LIMITS,
						  &symbolizer->account, error)) ||
	    !(symbolizer->jit = jit_new(&symbolizer->account, JIT_MAX_BYTES, error)) ||
	    !(symbolizer->moved = moved_code_new(&symbolizer->account, error)) ||
	    !(symbolizer->kernel = kernel_new(error)))
		symbolizer_free(TAKE(symbolizer));
	return symbolizer;
}

struct symbolizer *symbolizer_new_offline(struct offline *offline, struct hc_error *error)
{
	struct symbolizer *symbolizer = allocate(sizeof(*symbolizer), error);

	if (symbolizer)
		symbolizer->offline = offline;
	return symbolizer;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	binaries_free(symbolizer->binaries);
	jit_free(symbolizer->jit);
	moved_code_free(symbolizer->moved);
	kernel_free(symbolizer->kernel);
	name_account_free(&symbolizer->account);
	free(symbolizer);
}

static uint64_t service_of_owner(void *context, const struct mapping_owner *owner, uint64_t time)
{
	const struct hc_tracker *tracker = context;
	const struct hc_task *task =
		tasks_lookup(tracker->tasks, owner->tid, MAX(time, owner->since));

	/* A thread may be younger than what its process has mapped. */
	return service_of_task(tracker->cgroups,
			       task ?: tasks_lookup(tracker->tasks, owner->pid, owner->since));
}

static uint64_t end_of_owner(void *context, const struct mapping_owner *owner)
{
	const struct hc_tracker *tracker = context;
	const struct hc_task *task = tasks_lookup(tracker->tasks, owner->pid, owner->since);
	const struct task_program *program = task ? task_program_at(task, owner->since) : NULL;

	if (!program)
		return owner->since;
	return program == array_last(&task->process->programs) ? task->end : program[1].since;
}

void symbolizer_follow(struct symbolizer *symbolizer, struct hc_tracker *tracker)
{
	symbolizer->account.service_of = service_of_owner;
	symbolizer->account.end_of = end_of_owner;
	symbolizer->account.context = tracker;
}

void symbolizer_update(struct symbolizer *symbolizer, uint64_t now)
{
	uint64_t horizon = MIN(now - MIN(now, MAX_SAMPLE_AGE), symbolizer->held ?: now);

	binaries_update(symbolizer->binaries, now);
	jit_update(symbolizer->jit, now, horizon);
	moved_code_update(symbolizer->moved, now);
	kernel_update(symbolizer->kernel, now, horizon);
}

bool symbolizer_is_loading(const struct symbolizer *symbolizer)
{
	return loader_is_busy(binaries_loader(symbolizer->binaries));
}

void symbolizer_hold(struct symbolizer *symbolizer, uint64_t horizon)
{
	symbolizer->held = MAX(horizon, 1);
}

void symbolizer_expect_waits(struct symbolizer *symbolizer, bool are_waits)
{
	symbolizer->account.is_for_wait = are_waits;
}

void symbolizer_notice(struct symbolizer *symbolizer, const struct mapping *mapping,
		       const struct mapping_owner *owner)
{
	binaries_notice(symbolizer->binaries, mapping, owner);
	moved_code_notice(symbolizer->moved, mapping, owner);
	if (jit_may_own(mapping->file))
		jit_notice(symbolizer->jit, owner);
}

void symbolizer_observe(struct symbolizer *symbolizer, const struct hc_record *record)
{
	kernel_observe(symbolizer->kernel, record);
}

/* Returns false if the name is on its way from the disk. */
static bool describe(const struct binary_answer *found, struct location *location)
{
	const struct symbol_table *table = found->table;
	const struct table_answer *answer = symbol_table_look_up(table, location->offset);
	const char *symbol = table->pages && answer->name
				     ? name_pages_find(table->pages, answer->name)
				     : answer->symbol;

	location->build_id = table->header->build_id;
	location->segment = table_segment(table, location->offset);
	location->symbol = symbol ?: "";
	if (answer->rule || found->state != CODE_UNREADABLE)
		location->rule = answer->rule;
	location->state = !symbol && found->state == CODE_READ ? CODE_LATE : found->state;
	return symbol || found->state != CODE_READ;
}

static bool name_jit_code(struct symbolizer *symbolizer, const struct mapping_owner *owner,
			  uint64_t address, uint64_t time, struct location *location)
{
	if (!symbolizer->offline)
		return jit_find(symbolizer->jit, owner, address, time, location);
	offline_find_jit(symbolizer->offline, owner, address, location);
	return true;
}

bool symbolizer_locate(struct symbolizer *symbolizer, const struct mapping *mapping,
		       const struct mapping_owner *owner, uint64_t address, uint64_t time,
		       struct location *location)
{
	struct mapping as_file;
	enum moved_verdict moved = symbolizer->offline ? MOVED_NOT
						       : moved_code_find(symbolizer->moved, mapping,
									 owner, address, &as_file);

	if (moved == MOVED_PROVEN)
		mapping = &as_file;

	const struct mapped_file *file = mapping->file;
	struct binary_answer found = { .state = moved == MOVED_PENDING ? CODE_LATE
								       : CODE_UNREADABLE };
	bool settled = symbolizer->offline ||
		       (moved != MOVED_PENDING &&
			binaries_find(symbolizer->binaries, mapping, owner, time, &found));

	/* Code that nothing describes, such as a JIT's, can only be left by its frame pointer. */
	*location = (struct location){ .binary = file->path,
				       .build_id = "",
				       .symbol = "",
				       .offset = address,
				       .rule = found.state == CODE_UNREADABLE ? &arch.framed : NULL,
				       .state = found.state };
	if (mapped_file_has_path(file))
		location->offset = address - mapping->start + mapping->offset;
	else if (strcmp(file->path, "[vdso]") == 0)
		location->offset = address - mapping->start;
	else if (file->path[0] != '[')
		location->binary = "[anon]";
	if (symbolizer->offline && offline_recall(symbolizer->offline, file, location))
		location->state = *location->symbol || location->segment ? CODE_READ : CODE_UNKNOWN;
	else if (symbolizer->offline)
		found = (struct binary_answer){
			offline_find(symbolizer->offline, mapping, &location->build_id), CODE_READ
		};
	if (found.table)
		settled &= describe(&found, location);
	else if (!*location->symbol && jit_may_own(file))
		settled &= name_jit_code(symbolizer, owner, address, time, location);
	return settled;
}

bool symbolizer_locate_kernel(struct symbolizer *symbolizer, uint64_t address, uint64_t time,
			      struct location *location)
{
	bool settled = true;

	if (!symbolizer->offline)
		settled = kernel_locate(symbolizer->kernel, address, time, location);
	else if (!offline_locate_program(symbolizer->offline, address, location))
		offline_locate_kernel(symbolizer->offline, address, location);
	if (*location->symbol)
		location->state = CODE_READ;
	else if (symbolizer_kernel_warning(symbolizer))
		location->state = symbolizer->offline ? CODE_UNREADABLE : CODE_UNLISTED;
	else
		location->state = settled ? CODE_READ : CODE_LATE;
	return settled;
}

const char *symbolizer_kernel_warning(const struct symbolizer *symbolizer)
{
	if (symbolizer->offline)
		return offline_kernel_warning(symbolizer->offline);
	return kernel_warning(symbolizer->kernel);
}

struct kernel_ranges symbolizer_kernel_ranges(const struct symbolizer *symbolizer)
{
	return kernel_code_ranges(symbolizer->kernel);
}

uint64_t symbolizer_take_failures(struct symbolizer *symbolizer)
{
	if (symbolizer->offline)
		return offline_take_failures(symbolizer->offline);
	return name_account_take_losses(&symbolizer->account, NULL, NULL) +
	       kernel_take_failures(symbolizer->kernel);
}

void symbolizer_take_losses(struct symbolizer *symbolizer, name_loss_visitor *visit, void *context)
{
	shares_add(&symbolizer->account.unreadable, 0, kernel_take_failures(symbolizer->kernel));
	name_account_take_losses(&symbolizer->account, visit, context);
}

uint64_t symbolizer_cache_size(const struct symbolizer *symbolizer)
{
	const struct table_cache *cache =
		loader_tables(binaries_loader(symbolizer->binaries))->cache;

	return cache ? table_cache_size(cache) : 0;
}

bool symbolizer_take_warning(struct symbolizer *symbolizer, struct hc_error *warning)
{
	const char *path = loader_take_hung_path(binaries_loader(symbolizer->binaries));
	AUTO_BUFFER struct buffer visible = { 0 };

	if (!path)
		return false;
	text_put_visible(&visible, path);
	error_set(warning, ETIMEDOUT,
		  "a filesystem does not answer, so its binaries have no names until it does: %s",
		  buffer_text(&visible));
	return true;
}

int symbolizer_check(const struct symbolizer *symbolizer, struct hc_error *error)
{
	if (symbolizer->offline || loader_can_parse(binaries_loader(symbolizer->binaries)))
		return 0;
	return error_set(error, ECHILD,
			 "the parser of binaries has died, so new ones would have no names");
}
