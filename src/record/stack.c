#include "record/stack.h"

#include <string.h>

/* Where the kernel stops following frame pointers, unless it is told otherwise. */
enum {
	KERNEL_DEPTH_LIMIT = PERF_MAX_STACK_DEPTH
};

struct tracer {
	struct stack_trace *trace;
	struct symbolizer *symbolizer;
	const struct hc_task *task;
	uint64_t time;
};

static bool is_anonymous(const struct mapped_file *file)
{
	return !file->inode && strcmp(file->path, "[vdso]") != 0 &&
	       (file->path[0] != '/' || file->path[1] == '/');
}

static bool locate_user(const struct tracer *tracer, uint64_t address, struct stack_frame *frame)
{
	const struct hc_task *task = tracer->task;
	const struct mapping *mapping =
		task ? space_find(task_program_at(task, tracer->time)->space, address, tracer->time)
		     : NULL;

	tracer->trace->in_user = true;
	if (!mapping)
		return false;

	struct mapping_owner owner = mapping_owner_of(task);

	frame->kind = is_anonymous(mapping->file) ? CHUNK_BINARY_ANONYMOUS : CHUNK_BINARY_FILE;
	if (!symbolizer_locate(tracer->symbolizer, mapping, &owner, address, tracer->time,
			       &frame->location))
		tracer->trace->pending = true;
	return true;
}

/*
 * An address outside all code ends the stack, and is not kept: where frame pointers are missing
 * the kernel follows whatever the register holds, so it may well be the program's data.
 */
static bool push(const struct tracer *tracer, uint64_t context, uint64_t address)
{
	struct stack_trace *trace = tracer->trace;

	if (trace->depth == STACK_DEPTH_LIMIT)
		return false;

	struct stack_frame *frame = &trace->frames[trace->depth];

	if (context == PERF_CONTEXT_KERNEL) {
		frame->kind = CHUNK_BINARY_KERNEL;
		symbolizer_locate_kernel(tracer->symbolizer, address, tracer->time,
					 &frame->location);
	} else if (context != PERF_CONTEXT_USER || !locate_user(tracer, address, frame)) {
		return false;
	}
	trace->depth++;
	return true;
}

static uint64_t context_of(const struct hc_record *sample)
{
	switch (sample->header->misc & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_KERNEL:
		return PERF_CONTEXT_KERNEL;
	case PERF_RECORD_MISC_USER:
		return PERF_CONTEXT_USER;
	default:
		return PERF_CONTEXT_GUEST;
	}
}

/* Returns whether the chain was followed to its end. */
static bool follow_callchain(const struct tracer *tracer, const struct hc_record *record)
{
	uint64_t context = context_of(record);
	bool is_return = false;

	for (size_t index = 0; index < record->sample.callchain_length; index++) {
		uint64_t entry = record->sample.callchain[index];

		if (entry >= PERF_CONTEXT_MAX) {
			context = entry;
			is_return = false;
		} else if (push(tracer, context, entry - is_return)) {
			is_return = true;
		} else {
			return false;
		}
	}
	return tracer->trace->depth != KERNEL_DEPTH_LIMIT;
}

void stack_trace_take(struct stack_trace *trace, struct symbolizer *symbolizer,
		      const struct hc_task *task, const struct hc_record *sample)
{
	struct tracer tracer = { trace, symbolizer, task, sample->time };

	trace->depth = 0;
	trace->pending = trace->in_user = false;
	trace->truncated = !follow_callchain(&tracer, sample);
	if (trace->depth == 0)
		push(&tracer, context_of(sample), sample->sample.address);
}

uint32_t stack_trace_store(const struct stack_trace *trace, struct chunk *chunk)
{
	uint32_t stack = 0;

	for (size_t index = trace->depth; index-- > 0;) {
		const struct location *at = &trace->frames[index].location;
		uint32_t binary =
			chunk_add(chunk, binaries, .path = chunk_add_string(chunk, at->binary),
				  .build_id = chunk_add_string(chunk, at->build_id),
				  .kind = trace->frames[index].kind);
		uint32_t frame = chunk_add(chunk, frames, .offset = at->offset, .binary = binary,
					   .symbol = chunk_add_string(chunk, at->symbol));

		stack = chunk_add(chunk, stacks, .caller = stack, .frame = frame);
	}
	return stack;
}
