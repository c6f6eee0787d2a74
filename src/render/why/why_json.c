#include "base/clock.h"
#include "render/answer.h"
#include "render/why/why.h"
#include "render/why/why_words.h"

static void put_known(struct json *json, const char *name, int64_t value)
{
	if (value == TIME_UNKNOWN)
		json_put_null(json, name);
	else
		json_put_signed(json, name, value);
}

static void put_split(struct json *json, const struct time_split *time)
{
	json_put_signed(json, "watched_ns", time->watched_ns);
	put_known(json, "on_cpu_ns", time->ns[PART_RUNNING]);
	put_known(json, "cpu_wait_ns", time->ns[PART_CPU_WAIT]);
	put_known(json, "throttled_ns", time->ns[PART_THROTTLED]);
	put_known(json, "blocked_ns", time->blocked_ns);
	json_begin_object(json, "blocked_by_kind_ns");
	for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT; kind++)
		put_known(json, wait_kind_name(kind), time->ns[PART_BLOCKED + kind]);
	json_end_object(json);
	put_known(json, "io_pressure_ns", time->io_pressure_ns);
	put_known(json, "memory_pressure_ns", time->memory_pressure_ns);
	put_known(json, "oom_kills", time->memory.oom_kills);
	put_known(json, "memory_limit_hits", time->memory.limit_hits);
	put_known(json, "refaults", time->memory.refaults);
}

static void put_actor(struct json *json, const struct breakdown *breakdown,
		      const struct actor *actor)
{
	json_put_text(json, "cgroup", breakdown_text(breakdown, actor->cgroup));
	json_put_text(json, "comm", why_actor_comm(breakdown, actor));
	json_put_text(json, "process", breakdown_text(breakdown, actor->process));
}

static void put_wait(struct json *json, const struct breakdown *breakdown, const char *kind,
		     uint32_t stack, const struct actor *waker)
{
	struct wait_frames frames;

	breakdown_frames(breakdown, stack, &frames);
	json_put_text(json, "kind", kind);
	json_put_text(json, "place", wait_place_of(&frames).name);
	json_begin_array(json, "stack");
	for (size_t index = 0; index < frames.count; index++)
		json_put_text(json, NULL, frames.items[index].name);
	json_end_array(json);
	json_put_text(json, "waker_cgroup", breakdown_text(breakdown, waker->cgroup));
	json_put_text(json, "waker_comm", why_actor_comm(breakdown, waker));
	put_known(json, "waker_pid", waker->pid > 0 ? waker->pid : TIME_UNKNOWN);
}

static void put_cpu_waits(struct json *json, const struct breakdown *breakdown, size_t limit)
{
	static const int64_t bounds_us[] = { WAIT_CLASS_BOUNDS_US };

	json_begin_array(json, "cpu_wait");
	for (size_t index = 0; index < MIN(breakdown->contenders.count, limit); index++) {
		json_begin_object(json, NULL);
		put_actor(json, breakdown, &breakdown->contenders.items[index].holder);
		json_put_signed(json, "ns", breakdown->contenders.items[index].ns);
		json_end_object(json);
	}
	json_end_array(json);
	json_begin_array(json, "cpu_wait_histogram");
	for (size_t index = 0; breakdown->basis == BASIS_WAITS && index < WAIT_CLASS_COUNT;
	     index++) {
		json_begin_object(json, NULL);
		put_known(json, "from_ns", index ? bounds_us[index - 1] * MICROSECOND : 0);
		put_known(json, "below_ns",
			  index < LENGTH(bounds_us) ? bounds_us[index] * MICROSECOND
						    : TIME_UNKNOWN);
		json_put_unsigned(json, "count", breakdown->cpu_waits[index]);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_blocks(struct json *json, const struct breakdown *breakdown, size_t limit)
{
	json_begin_array(json, "blocked");
	for (size_t index = 0; index < MIN(breakdown->blocks.count, limit); index++) {
		const struct explained_block *block = &breakdown->blocks.items[index];

		json_begin_object(json, NULL);
		put_wait(json, breakdown, wait_kind_name(block->kind), block->stack, &block->waker);
		json_put_signed(json, "ns", block->ns);
		if (block->kind == WAIT_BRIEF || block->kind == WAIT_UNEXPLAINED)
			json_put_null(json, "count");
		else
			json_put_unsigned(json, "count", block->count);
		json_put_bool(json, "ongoing", block->waker.kind == ACTOR_NOBODY);
		json_put_bool(json, "truncated", block->truncated);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_stalls(struct json *json, const struct breakdown *breakdown, size_t limit)
{
	json_begin_array(json, "stalls");
	for (size_t index = 0; index < MIN(breakdown->stalls.count, limit); index++) {
		const struct stall *stall = &breakdown->stalls.items[index];
		const char *kind = stall->part == PART_THROTTLED ? "throttled" : "cpu";

		json_begin_object(json, NULL);
		json_put_time(json, "start", stall->start);
		json_put_bool(json, "rough_start", stall->rough_start);
		json_put_signed(json, "ns", stall->ns);
		json_put_bool(json, "ongoing", stall->ongoing);
		json_put_signed(json, "pid", stall->thread.pid);
		json_put_signed(json, "tid", stall->tid);
		put_actor(json, breakdown, &stall->thread);
		put_wait(json, breakdown,
			 stall->part < PART_BLOCKED ? kind
						    : wait_kind_name(stall->part - PART_BLOCKED),
			 stall->stack, &stall->waker);
		json_end_object(json);
	}
	json_end_array(json);
}

int why_print_json(const struct breakdown *breakdown, size_t limit, FILE *stream,
		   struct hc_error *error)
{
	static const char *const bases[] = {
		[BASIS_NONE] = NULL, [BASIS_WAITS] = "waits", [BASIS_CGROUP_FILES] = "cgroup-files"
	};
	AUTO_BUFFER struct buffer finding = { 0 };
	struct json json = { .stream = stream };
	struct findings findings;

	if (!findings_choose(&findings, breakdown))
		return error_memory(error);
	limit = limit ?: SIZE_MAX;
	why_put_finding(&finding, breakdown, &findings);
	json_begin_object(&json, NULL);
	answer_put_json(&json, &breakdown->coverage);
	json_put_text(&json, "basis", bases[breakdown->basis]);
	json_put_text(&json, "finding", buffer_text(&finding));
	put_split(&json, &breakdown->time);
	put_cpu_waits(&json, breakdown, limit);
	put_blocks(&json, breakdown, limit);
	put_stalls(&json, breakdown, limit);
	if (breakdown->baseline >= BASELINE_NO_THREADS) {
		json_begin_object(&json, "before");
		put_split(&json, &breakdown->before);
		json_end_object(&json);
	} else {
		json_put_null(&json, "before");
	}
	json_end_object(&json);
	json.failed |= finding.failed;
	return json_finish(&json, error);
}
