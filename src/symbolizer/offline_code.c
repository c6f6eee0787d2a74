/* The code of a recording that was in no binary: a JIT compiler's, and BPF programs. */
#include "symbolizer/offline.h"
#include "symbolizer/offline_state.h"
#include "symbols/jit/jit.h"
#include "symbols/jit/jit_file.h"
#include "symbols/kernel/ksymbols.h"

#define MAX_PROCESSES 262144
#define MAX_JIT_BYTES GIB

void offline_observe(struct offline *offline, const struct hc_record *record)
{
	struct code_map *programs = &offline->code.programs;

	programs->max_bytes = KSYMBOLS_MAX_BYTES;
	offline->code.failures += !ksymbols_apply(programs, record);
	/* Records come in order of time, so nobody will ask about what has gone. */
	code_map_collect(programs, UINT64_MAX);
}

bool offline_locate_program(const struct offline *offline, uint64_t address,
			    struct location *location)
{
	const struct code *program = code_map_find(&offline->code.programs, address, UINT64_MAX);

	if (program)
		*location = (struct location){ .binary = program->binary,
					       .build_id = "",
					       .symbol = program->name,
					       .offset = address - offline->kernel.text };
	return program;
}

/* All the lines get one date, so of those that overlap the last wins. */
static bool read_names(const struct offline *offline, const struct mapping_owner *owner,
		       struct code_map *names)
{
	const struct offline_origin *origin = &offline->origin;
	int64_t born = origin->has_clock ? (int64_t)owner->since + origin->clock_offset : 0;
	struct jit_file file = { 0 };
	bool complete = true;

	for (bool more = true; more;) {
		struct jit_news news = { 0 };

		jit_file_read_recorded(&file, owner->pid, born, MIB, &news);
		complete &= jit_news_apply(&news, 0, names) && !news.incomplete;
		code_map_collect(names, 0);
		buffer_free(&news.lines);
		more = news.more;
	}
	return complete;
}

void offline_find_jit(struct offline *offline, const struct mapping_owner *owner, uint64_t address,
		      struct location *location)
{
	struct recorded_code *code = &offline->code;
	struct code_map *names = map_get(&code->processes, jit_key(owner));

	if (!names) {
		names = code->processes.count < MAX_PROCESSES ? calloc(1, sizeof(*names)) : NULL;
		if (!names || !map_put(&code->processes, jit_key(owner), names)) {
			code->failures++;
			free(names);
			return;
		}
		names->max_bytes = MAX_JIT_BYTES - code->bytes;
		code->failures += !read_names(offline, owner, names);
		code->bytes += names->bytes;
	}

	const struct code *found = code_map_find(names, address, 0);

	/* Without a map here, it is not known whether there was one where it was recorded. */
	location->symbol = found ? found->name : "";
	location->state = names->bytes ? CODE_READ : CODE_UNREADABLE;
}

void offline_free_code(struct recorded_code *code)
{
	map_for_each(entry, &code->processes) {
		code_map_free(entry->value);
		free(entry->value);
	}
	map_free(&code->processes);
	code_map_free(&code->programs);
}
