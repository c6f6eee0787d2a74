#include "export/trace_threads.h"

#include "export/trace_event.h"
#include "render/answer.h"
#include "scan/keys.h"

/* One thread's track. Names are numbers in `names`. */
struct trace_lane {
	int32_t pid;
	int32_t tid;
	/* Not part of the key. */
	uint32_t comm;
	uint32_t process;
	uint32_t event;       /* the one that is drawn as slices, since two would overlap */
	int64_t end;          /* of what has been drawn */
	ARRAY(uint32_t) open; /* the slices that reach `end`, outermost first */
};

struct trace_threads trace_threads_make(struct json *json)
{
	return (struct trace_threads){
		.json = json,
		.lanes.set =
			row_set_make(sizeof(struct trace_lane), offsetof(struct trace_lane, comm)),
	};
}

static uint32_t add_name(struct trace_threads *threads, const char *name)
{
	uint32_t number = string_pool_intern(&threads->names, name, strlen(name));

	threads->json->failed |= number == ROW_NONE;
	return number == ROW_NONE ? 0 : number;
}

static const char *name_of(const struct trace_threads *threads, uint32_t name)
{
	return string_pool_get(&threads->names, name);
}

static void follow_name(struct trace_threads *threads, const struct trace_lane *lane,
			const char *what, uint32_t *known, const char *name)
{
	if (strcmp(name_of(threads, *known), name) == 0)
		return;
	*known = add_name(threads, name);
	trace_event_name(threads->json, what, lane->pid, lane->tid, name);
}

static struct trace_lane *lane_of(struct trace_threads *threads, const struct chunk *chunk,
				  uint32_t row)
{
	const struct chunk_thread *thread = &chunk->threads.items[row];
	struct trace_lane wanted = {
		.pid = row && thread->pid >= 0 ? thread->pid : TRACE_UNKNOWN_PID,
		.tid = row && thread->tid >= 0 ? thread->tid : TRACE_UNKNOWN_PID,
	};
	uint32_t number = row_set_intern(&threads->lanes.set, &wanted);

	if (number == ROW_NONE)
		return NULL;

	struct trace_lane *lane = &threads->lanes.items[number];
	bool has_process = row && !(thread->flags & CHUNK_THREAD_PROCESS_UNKNOWN);

	follow_name(threads, lane, "process_name", &lane->process,
		    answer_name(has_process ? chunk_text(chunk, thread->process) : NULL));
	follow_name(threads, lane, "thread_name", &lane->comm,
		    answer_name(thread_name(chunk, row, NULL)));
	return lane;
}

static bool read_stack(struct trace_threads *threads, const struct chunk *chunk, uint32_t stack)
{
	threads->stack.count = 0;
	for (; stack; stack = chunk->stacks.items[stack].caller) {
		uint32_t frame = chunk->stacks.items[stack].frame;
		uint32_t *name = &threads->frame_names.items[frame];

		if (*name == ROW_NONE) {
			buffer_clear(&threads->scratch);
			*name = add_name(threads,
					 answer_name(frame_name(chunk, frame, &threads->scratch)));
		}
		if (threads->scratch.failed || !array_append(&threads->stack, *name))
			return false;
	}
	return true;
}

/* A frame of the sample at hand, counted from the root. */
static uint32_t frame_at(const struct trace_threads *threads, size_t depth)
{
	return threads->stack.items[threads->stack.count - 1 - depth];
}

static void close_slices(struct trace_threads *threads, struct trace_lane *lane, size_t kept)
{
	for (; lane->open.count > kept; lane->open.count--) {
		trace_event_begin(threads->json, "E", NULL, lane->pid, lane->tid, lane->end);
		json_end_object(threads->json);
	}
}

/* A sample stands for the period before it. Within half a period, two count as neighbours. */
static bool draw_slices(struct trace_threads *threads, struct trace_lane *lane,
			const struct chunk_sample *sample)
{
	int64_t period = (int64_t)MIN(sample->period, (uint64_t)sample->time);
	int64_t start = sample->time - period;
	size_t shared = 0;

	if (start - lane->end <= period / 2) {
		start = lane->end;
		while (shared < MIN(lane->open.count, threads->stack.count) &&
		       lane->open.items[shared] == frame_at(threads, shared))
			shared++;
	}
	close_slices(threads, lane, shared);
	for (size_t depth = shared; depth < threads->stack.count; depth++) {
		if (!array_append(&lane->open, frame_at(threads, depth)))
			return false;
		trace_event_begin(threads->json, "B", name_of(threads, frame_at(threads, depth)),
				  lane->pid, lane->tid, start);
		json_end_object(threads->json);
	}
	lane->end = sample->time;
	return true;
}

/* Only time on a CPU has a place on the track, and not a sample that comes after its successor. */
static bool is_drawn(struct trace_threads *threads, struct trace_lane *lane,
		     const struct chunk *chunk, const struct chunk_sample *sample)
{
	const struct chunk_event *event = &chunk->events.items[sample->event];
	const char *name = chunk_text(chunk, event->name);

	if (!(event->flags & CHUNK_EVENT_NANOSECONDS) || strcmp(name, OFF_CPU_EVENT) == 0)
		return false;
	if (!lane->event)
		lane->event = add_name(threads, name);
	return strcmp(name_of(threads, lane->event), name) == 0 && sample->time > lane->end;
}

static void put_instant(struct trace_threads *threads, const struct trace_lane *lane,
			const struct chunk *chunk, const struct chunk_sample *sample,
			bool with_stack)
{
	const struct chunk_thread *thread = &chunk->threads.items[sample->thread];
	const char *cgroup = chunk_text(chunk, chunk->cgroups.items[thread->cgroup].path);
	struct json *json = threads->json;

	trace_event_begin(json, "i", chunk_text(chunk, chunk->events.items[sample->event].name),
			  lane->pid, lane->tid, sample->time);
	json_put_text(json, "cat", "sample");
	json_put_text(json, "s", "t");
	json_begin_object(json, "args");
	json_put_unsigned(json, "period", sample->period);
	if (sample->cpu >= 0)
		json_put_signed(json, "cpu", sample->cpu);
	json_put_text(json, "comm", name_of(threads, lane->comm));
	json_put_text(json, "cgroup", answer_name(*cgroup ? cgroup : NULL));
	if (sample->flags & CHUNK_SAMPLE_TRUNCATED)
		json_put_bool(json, "truncated", true);
	if (with_stack) {
		json_begin_array(json, "stack");
		array_for_each(name, &threads->stack)
			json_put_text(json, NULL, name_of(threads, *name));
		json_end_array(json);
	}
	json_end_object(json);
	json_end_object(json);
}

static bool add_sample(struct trace_threads *threads, const struct chunk *chunk,
		       const struct chunk_sample *sample)
{
	struct trace_lane *lane = lane_of(threads, chunk, sample->thread);

	if (!lane || !read_stack(threads, chunk, sample->stack))
		return false;

	bool drawn = is_drawn(threads, lane, chunk, sample);

	if (drawn && !draw_slices(threads, lane, sample))
		return false;
	put_instant(threads, lane, chunk, sample, !drawn);
	return !threads->json->failed;
}

bool trace_threads_add(struct trace_threads *threads, const struct selected *selected)
{
	const struct chunk *chunk = selected->chunk;

	if (!array_reserve(&threads->frame_names, chunk->frames.count))
		return false;
	memset(threads->frame_names.items, 0xff, chunk->frames.count * sizeof(uint32_t));
	for (uint32_t row = selected->first_sample; row < selected->end_sample; row++)
		if (selected_has_sample(chunk, row, selected) &&
		    !add_sample(threads, chunk, &chunk->samples.items[row]))
			return false;
	return true;
}

void trace_threads_finish(struct trace_threads *threads)
{
	array_for_each(lane, &threads->lanes)
		close_slices(threads, lane, 0);
}

void trace_threads_free(struct trace_threads *threads)
{
	array_for_each(lane, &threads->lanes)
		array_free(&lane->open);
	row_set_free(&threads->lanes.set);
	string_pool_free(&threads->names);
	array_free(&threads->frame_names);
	array_free(&threads->stack);
	buffer_free(&threads->scratch);
}
