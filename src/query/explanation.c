/* Reading an explanation, and what cgroup files can give of one. explanation_waits.c has the rest.
 */
#include "query/explanation.h"

#include "monitor/measures.h"
#include "query/explanation_waits.h"
#include "query/tally.h"

bool explanation_is_empty(const struct explanation *explanation)
{
	const struct time_split *time = &explanation->time;

	if (explanation->basis != BASIS_WAITS)
		return explanation->basis == BASIS_NONE;
	return !time->on_cpu_ns && !time->cpu_wait_ns && !time->throttled_ns && !time->blocked_ns;
}

const char *explanation_text(const struct explanation *explanation, uint32_t name)
{
	return name == NAME_UNKNOWN ? NULL : string_pool_get(&explanation->strings, name);
}

size_t explanation_frames(const struct explanation *explanation, uint32_t stack,
			  struct explained_frame *frames, size_t limit)
{
	const char *next = string_pool_get(&explanation->stacks, stack);
	const char *end = next + string_pool_length(&explanation->stacks, stack);
	size_t count = 0;

	for (; next < end && count < limit; next += strlen(next) + 1)
		frames[count++] = (struct explained_frame){ next + 1, *next == FRAME_IN_KERNEL };
	return count;
}

/* Over the cgroups that have no selected one above them. */
static int64_t total_of(const struct tally *tally, const char *measure)
{
	int64_t total = TIME_UNKNOWN;

	for (size_t node = 0; node < tally->nodes.count; node++) {
		const struct tally_value *value = tally_find(tally, node, measure);

		if (tally->nodes.items[node].parent == ROW_NONE && value->has_total)
			total = MAX(total, 0) + (int64_t)value->total;
	}
	return total;
}

static int read_cgroup_files(struct time_split *time, struct source *source,
			     const struct selection *selection, struct hc_error *error)
{
	AUTO_TALLY struct tally tally = { 0 };
	bool of_threads = selection->pids.count || selection->tids.count || selection->comms.count;

	if (!of_threads && tally_build(&tally, source, selection, error) < 0)
		return -1;
	*time = (struct time_split){
		.on_cpu_ns = total_of(&tally, MEASURE_CPU_USAGE),
		.cpu_wait_ns = total_of(&tally, MEASURE_CPU_PRESSURE),
		.throttled_ns = total_of(&tally, MEASURE_CPU_THROTTLED),
		.blocked_ns = TIME_UNKNOWN,
		.io_pressure_ns = total_of(&tally, MEASURE_IO_PRESSURE),
		.memory_pressure_ns = total_of(&tally, MEASURE_MEMORY_PRESSURE),
	};
	for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT; kind++)
		time->by_kind_ns[kind] = TIME_UNKNOWN;
	if (time->on_cpu_ns != TIME_UNKNOWN || time->cpu_wait_ns != TIME_UNKNOWN)
		time->watched_ns = tally.coverage.recorded_ns;
	return 0;
}

static int look_before(struct explanation *explanation, struct source *source,
		       struct selection selection, struct hc_error *error)
{
	const struct coverage *range = &explanation->coverage;
	AUTO_EXPLANATION struct explanation earlier = { 0 };

	selection.since = MAX(range->since - (range->until - range->since), BEFORE_ALL_TIME);
	selection.until = range->since;
	if (!source->span_count || selection.until <= source->spans[0].since)
		return 0;
	if (explanation->basis == BASIS_CGROUP_FILES)
		return read_cgroup_files(&explanation->before, source, &selection, error);

	int result = explanation_add_waits(&earlier, source, &selection, error);

	explanation->before = earlier.time;
	return result;
}

int explanation_build(struct explanation *explanation, struct source *source,
		      const struct selection *selection, struct hc_error *error)
{
	struct selection threads = *selection;

	threads.events.count = 0;
	if (explanation_add_waits(explanation, source, &threads, error) < 0)
		return -1;
	explanation->basis = BASIS_WAITS;
	if (!explanation->time.watched_ns) {
		if (read_cgroup_files(&explanation->time, source, &threads, error) < 0)
			return -1;
		explanation->basis = explanation->time.watched_ns ? BASIS_CGROUP_FILES : BASIS_NONE;
	}
	return explanation->basis == BASIS_NONE ? 0
						: look_before(explanation, source, threads, error);
}

void explanation_free(struct explanation *explanation)
{
	coverage_free(&explanation->coverage);
	row_set_free(&explanation->rivals.set);
	row_set_free(&explanation->blocks.set);
	array_free(&explanation->stalls);
	string_pool_free(&explanation->strings);
	string_pool_free(&explanation->stacks);
}
