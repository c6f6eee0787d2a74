#include "resolve/stack.h"

#include <fnmatch.h>
#include <string.h>

#include "unwind/unwind.h"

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

/* Notes why the walk ends. It returns false, which is how each step says so. */
static bool cut(struct stack_trace *trace, enum chunk_cut why)
{
	trace->cut = why;
	return false;
}

static bool is_anonymous(const struct mapped_file *file)
{
	return !file->inode && strcmp(file->path, "[vdso]") != 0 &&
	       (file->path[0] != '/' || file->path[1] == '/');
}

struct mapping_owner mapping_owner_at(const struct hc_task *task, uint64_t time)
{
	const struct hc_task *process = task->process;
	const struct task_program *program = task_program_at(task, time);
	bool is_last = program == array_last(&process->programs);

	return (struct mapping_owner){
		.pid = task->pid,
		.tid = task->tid,
		.ppid = task->ppid,
		.since = MAX(process->start, program->since),
		.until = is_last ? MAX(process->end, task->end) : program[1].since,
	};
}

static bool locate_user(const struct tracer *tracer, uint64_t address, struct stack_frame *frame)
{
	const struct hc_task *task = tracer->task;

	tracer->trace->in_user = true;
	if (!task)
		return false;

	struct space *space = task_program_at(task, tracer->time)->space;
	const struct mapping *mapping = space_find(space, address, tracer->time);

	space->traced = true;
	if (!mapping)
		return false;

	struct mapping_owner owner = mapping_owner_at(task, tracer->time);

	if (!symbolizer_locate(tracer->symbolizer, mapping, &owner, address, tracer->time,
			       &frame->location))
		tracer->trace->pending = true;
	/* Anonymous memory has a segment if it holds a copy of a file's code. */
	frame->kind = is_anonymous(mapping->file) && !frame->location.segment
			      ? CHUNK_BINARY_ANONYMOUS
			      : CHUNK_BINARY_FILE;
	return true;
}

static inline bool recall(struct stack_trace *trace, uint64_t context, uint64_t address,
			  struct stack_frame *frame)
{
	bool in_user = context == PERF_CONTEXT_USER;

	frame->row = 0;
	frame->at.address = address;
	if (!trace->cache || (!in_user && context != PERF_CONTEXT_KERNEL))
		return false;

	struct code_address at = { address,
				   in_user ? trace->cache->user_era : trace->cache->kernel_era };
	const struct known_frame *known = frame_cache_find(trace->cache, at);

	frame->at = at;
	if (!known)
		return false;
	frame->row = known->row;
	frame->location.rule = known->rule;
	trace->in_user |= in_user;
	return true;
}

static bool locate(const struct tracer *tracer, uint64_t context, uint64_t address,
		   struct stack_frame *frame)
{
	if (context != PERF_CONTEXT_KERNEL)
		return context == PERF_CONTEXT_USER && locate_user(tracer, address, frame);
	frame->kind = CHUNK_BINARY_KERNEL;
	if (!symbolizer_locate_kernel(tracer->symbolizer, address, tracer->time, &frame->location))
		tracer->trace->pending = true;
	return true;
}

static inline uint16_t *repeat_hint(struct stack_trace *trace, uint64_t address)
{
	return &trace->repeat_hints[hash_bits(address, REPEAT_HINT_BITS)];
}

static inline bool is_user_frame_at(const struct stack_frame *frame, uint64_t address)
{
	return frame->at.address == address && !frame->row && frame->kind != CHUNK_BINARY_KERNEL;
}

static inline bool repeat(struct stack_trace *trace, uint64_t context, struct stack_frame *frame)
{
	uint16_t *hint = repeat_hint(trace, frame->at.address);
	size_t earlier = *hint;

	*hint = (uint16_t)trace->depth;
	if (context != PERF_CONTEXT_USER || earlier >= trace->depth ||
	    !is_user_frame_at(&trace->frames[earlier], frame->at.address))
		return false;
	*frame = trace->frames[earlier];
	return true;
}

/*
 * An address outside all code ends the stack, and is not kept: where frame pointers are missing
 * the kernel follows whatever the register holds, so it may well be the program's data.
 */
static inline bool push(const struct tracer *tracer, uint64_t context, uint64_t address)
{
	struct stack_trace *trace = tracer->trace;

	if (trace->depth == STACK_DEPTH_LIMIT)
		return cut(trace, CHUNK_CUT_DEPTH);

	struct stack_frame *frame = &trace->frames[trace->depth];

	if (!recall(trace, context, address, frame) && !repeat(trace, context, frame) &&
	    !locate(tracer, context, address, frame))
		return cut(trace, CHUNK_CUT_BAD_FRAME);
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

/* Returns whether the first `length` entries of the chain were followed to their end. */
static bool follow_callchain(const struct tracer *tracer, const struct hc_record *record,
			     size_t length)
{
	uint64_t context = context_of(record);
	bool is_return = false;

	for (size_t index = 0; index < length; index++) {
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
	return tracer->trace->depth != KERNEL_DEPTH_LIMIT ||
	       cut(tracer->trace, CHUNK_CUT_CHAIN_DEPTH);
}

static const struct rule *outermost_rule(const struct stack_trace *trace)
{
	return trace->depth ? trace->frames[trace->depth - 1].location.rule : NULL;
}

static bool ends_in_frame_pointer(const struct stack_trace *trace)
{
	return outermost_rule(trace) && (outermost_rule(trace)->flags & RULE_FRAMED);
}

static const struct rule *visit_frame(void *context, uint64_t address)
{
	const struct tracer *tracer = context;

	if (!push(tracer, PERF_CONTEXT_USER, address))
		return NULL;
	tracer->trace->cut = CHUNK_CUT_NO_RULE; /* if this is NULL */
	return outermost_rule(tracer->trace);
}

/* Why the kernel's chain of frame pointers did not carry a stack on from the end of its copy. */
static enum chunk_cut cut_past_copy(const struct stack_trace *trace,
				    const struct unwind_input *input)
{
	if (!input->stack_size && !input->pages.count)
		return CHUNK_CUT_EMPTY_COPY;
	if (!input->chain_length)
		return CHUNK_CUT_SHORT_COPY;
	if (trace->depth >= KERNEL_DEPTH_LIMIT)
		return CHUNK_CUT_CHAIN_DEPTH;
	return ends_in_frame_pointer(trace) ? CHUNK_CUT_BROKEN_CHAIN : CHUNK_CUT_NO_FRAME_POINTER;
}

/*
 * The C library keeps no frame pointers, so a chain of them ends in the function by which it starts
 * a program or a thread. Such a stack lacks only the library's own entry.
 */
static bool ends_at_start(const struct tracer *tracer)
{
	const struct stack_trace *trace = tracer->trace;
	struct stack_frame frame;

	/* A frame that was recalled has no name. */
	if (!trace->depth ||
	    !locate_user(tracer, trace->frames[trace->depth - 1].at.address, &frame))
		return false;

	const char *symbol = frame.location.symbol;
	const char *file = basename(frame.location.binary);

	if (strcmp(symbol, "start_thread") == 0)
		return fnmatch("lib@(c|pthread)[.-]*", file, FNM_EXTMATCH) == 0;
	return fnmatch("?(__)libc_start_*main*", symbol, FNM_EXTMATCH) == 0;
}

/* Takes the kernel's frames from the chain and the rest from the copy of the stack. */
static bool follow_stack_copy(struct tracer *tracer, const struct hc_record *record)
{
	const struct hc_sample *sample = &record->sample;
	struct stack_trace *trace = tracer->trace;
	uint64_t reached = 0;
	struct unwind_input input = { .reached = &reached,
				      .register_mask = sample->register_mask,
				      .registers = sample->registers,
				      .stack = sample->stack,
				      .stack_size = sample->stack_size };
	size_t kernel_length = 0;

	while (kernel_length < sample->callchain_length &&
	       sample->callchain[kernel_length] != PERF_CONTEXT_USER)
		kernel_length++;
	if (kernel_length < sample->callchain_length) {
		input.chain = sample->callchain + kernel_length + 1;
		input.chain_length = sample->callchain_length - kernel_length - 1;
	}
	if (!follow_callchain(tracer, record, kernel_length))
		return false;

	bool had_room = deep_stacks_extend(trace->deep_stacks, record, &input);
	enum unwind_end end = unwind(&input, visit_frame, tracer);

	if (end == UNWIND_PAST_COPY && ends_at_start(tracer))
		return true;
	if (had_room && !trace->pending && (end == UNWIND_WHOLE || end == UNWIND_PAST_COPY))
		deep_stacks_learn(trace->deep_stacks, record, &input, reached,
				  end == UNWIND_PAST_COPY);
	if (end == UNWIND_PAST_COPY)
		return cut(trace, had_room ? cut_past_copy(trace, &input) : CHUNK_CUT_NO_ROOM);
	return end == UNWIND_BAD_FRAME ? cut(trace, CHUNK_CUT_BAD_FRAME) : end == UNWIND_WHOLE;
}

/* The kernel's walk ends without a sign where the register holds 0, or no address at all. */
static bool lacks_user_callers(const struct stack_trace *trace, const struct hc_sample *sample)
{
	if (sample->callchain_length < 2 ||
	    sample->callchain[sample->callchain_length - 2] != PERF_CONTEXT_USER || !trace->depth)
		return false;

	const struct rule *rule = outermost_rule(trace);

	return !rule || !(rule->flags & RULE_OUTERMOST);
}

/* Takes every frame from the chain. Where that goes astray, its last frame tells why. */
static bool follow_frame_pointers(struct tracer *tracer, const struct hc_record *record)
{
	struct stack_trace *trace = tracer->trace;

	if (follow_callchain(tracer, record, record->sample.callchain_length)) {
		if (!lacks_user_callers(trace, &record->sample))
			return true;
	} else if (trace->cut != CHUNK_CUT_BAD_FRAME) {
		return false;
	}
	if (ends_at_start(tracer))
		return true;
	return cut(trace,
		   ends_in_frame_pointer(trace) ? CHUNK_CUT_BAD_FRAME : CHUNK_CUT_NO_FRAME_POINTER);
}

static bool has_stack_copy(const struct hc_sample *sample)
{
	return sample->register_abi == PERF_SAMPLE_REGS_ABI_64 && sample->stack;
}

void stack_trace_take(struct stack_trace *trace, struct symbolizer *symbolizer,
		      const struct hc_task *task, const struct hc_record *sample)
{
	struct tracer tracer = { trace, symbolizer, task, sample->time };

	trace->depth = 0;
	trace->pending = trace->in_user = false;
	trace->truncated = has_stack_copy(&sample->sample)
				   ? !follow_stack_copy(&tracer, sample)
				   : !follow_frame_pointers(&tracer, sample);
	if (trace->depth == 0)
		push(&tracer, context_of(sample), sample->sample.address);
}

static bool is_binary_row(const struct chunk *chunk, uint32_t row, const struct chunk_binary *like,
			  const struct location *at)
{
	if (row == 0 || row >= chunk->binaries.count)
		return false;

	const struct chunk_binary *binary = &chunk->binaries.items[row];

	return binary->kind == like->kind && binary->flags == like->flags &&
	       binary->bias == like->bias &&
	       strcmp(chunk_text(chunk, binary->path), at->binary) == 0 &&
	       strcmp(chunk_text(chunk, binary->build_id), at->build_id) == 0;
}

static uint32_t add_binary(struct stack_trace *trace, struct chunk *chunk,
			   const struct stack_frame *frame)
{
	static const uint32_t state_flags[] = { [CODE_READ] = CHUNK_BINARY_READ,
						[CODE_LATE] = CHUNK_BINARY_LATE,
						[CODE_UNREADABLE] = CHUNK_BINARY_UNREAD,
						[CODE_UNLISTED] = CHUNK_BINARY_UNLISTED };
	const struct location *at = &frame->location;
	uint32_t *hint = &trace->binary_hints[hash_bits((uintptr_t)at->binary, BINARY_HINT_BITS)];
	struct chunk_binary binary = { .kind = frame->kind,
				       .flags = (at->segment ? CHUNK_BINARY_HAS_BIAS : 0) |
						state_flags[at->state],
				       .bias = at->segment ? at->segment->bias : 0 };

	if (!is_binary_row(chunk, *hint, &binary, at)) {
		binary.path = chunk_add_string(chunk, at->binary);
		binary.build_id = chunk_add_string(chunk, at->build_id);
		*hint = chunk_add_row(chunk, &chunk->binaries.set, &binary);
	}
	return *hint;
}

static bool is_frame_row(const struct chunk *chunk, uint32_t row, uint32_t binary,
			 const struct location *at)
{
	if (row == 0 || row >= chunk->frames.count)
		return false;

	const struct chunk_frame *frame = &chunk->frames.items[row];

	return frame->offset == at->offset && frame->binary == binary &&
	       strcmp(chunk_text(chunk, frame->symbol), at->symbol) == 0;
}

static uint32_t add_frame(struct stack_trace *trace, struct chunk *chunk,
			  const struct stack_frame *frame)
{
	const struct location *at = &frame->location;
	uint32_t binary = add_binary(trace, chunk, frame);
	uint32_t *hint = &trace->frame_hints[hash_bits(at->offset, FRAME_HINT_BITS)];

	if (!is_frame_row(chunk, *hint, binary, at))
		*hint = chunk_add(chunk, frames, .offset = at->offset, .binary = binary,
				  .symbol = chunk_add_string(chunk, at->symbol));
	if (trace->cache)
		*frame_cache_slot(trace->cache, frame->at) =
			(struct known_frame){ frame->at, at->rule, *hint };
	return *hint;
}

/* Frames are stored from the outermost inwards. */
static uint32_t store_frame(struct stack_trace *trace, struct chunk *chunk, size_t index)
{
	struct stack_frame *frame = &trace->frames[index];

	if (frame->row)
		return frame->row;

	uint16_t *hint = repeat_hint(trace, frame->at.address);
	bool repeats = *hint > index && *hint < trace->depth &&
		       frame->kind != CHUNK_BINARY_KERNEL &&
		       is_user_frame_at(&trace->frames[*hint], frame->at.address);

	frame->stored_row =
		repeats ? trace->frames[*hint].stored_row : add_frame(trace, chunk, frame);
	*hint = (uint16_t)index;
	return frame->stored_row;
}

/* Of a million stacks, looking each up takes most of a reader's time, and finds few. */
static uint32_t append_stack(struct chunk *chunk, struct chunk_stack stack)
{
	struct chunk_stack *added = row_set_append(&chunk->stacks.set);

	chunk->failed |= !added;
	if (!added)
		return 0;
	*added = stack;
	return chunk->stacks.count - 1;
}

uint32_t stack_trace_store(struct stack_trace *trace, struct chunk *chunk)
{
	uint32_t row = 0;
	uint32_t old_rows = chunk->stacks.count;

	for (size_t index = trace->depth; index-- > 0;) {
		struct chunk_stack stack = { row, store_frame(trace, chunk, index) };
		uint32_t *hint = &trace->stack_hints[hash_bits((uint64_t)row << 32 | stack.frame,
							       STACK_HINT_BITS)];

		if (row >= old_rows || *hint >= old_rows ||
		    memcmp(&chunk->stacks.items[*hint], &stack, sizeof(stack)) != 0)
			*hint = trace->cache ? append_stack(chunk, stack)
					     : chunk_add_row(chunk, &chunk->stacks.set, &stack);
		row = *hint;
	}
	return row;
}
