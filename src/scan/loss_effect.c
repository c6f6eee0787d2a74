#include "scan/loss_effect.h"

#include "scan/keys.h"

/* How to tell what share of an answer a kind of loss has touched. The greatest of them counts. */
enum measure {
	BY_COUNT = 1, /* it counts samples */
	BY_TIME = 2,  /* whatever it cost lies within its span */
	/* The samples were kept, so the selected ones show whether they suffered. */
	BY_UNNAMED_THREADS = 4,
	BY_UNREAD_CODE = 8,
	BY_TRUNCATED = 16,
};

#define USES_NAMES (USES_TASKS | USES_THREAD_NAMES | USES_FUNCTIONS)

/* A kind that is not here, such as damage to a file, always matters. */
static const struct effect {
	const char *kind;
	unsigned costs;
	unsigned measures;
} effects[] = {
	{ "gap", USES_ALL, BY_TIME },
	{ "clock-set-back", USES_ALL, BY_TIME },
	{ "unwritten-samples", USES_ALL, BY_TIME },
	{ "freed-segments", USES_ALL, BY_TIME },
	{ "malformed-records", USES_ALL, BY_COUNT },
	{ "memory-limit", USES_ALL, BY_COUNT },
	{ "lost-records", USES_SAMPLES, BY_COUNT },
	{ "lost-samples", USES_SAMPLES, BY_COUNT },
	{ "unplaced-samples", USES_SAMPLES, BY_COUNT },
	{ "throttled", USES_SAMPLES, BY_TIME },
	{ "overwritten", USES_SAMPLES, BY_TIME },
	{ "scope-replaced", USES_SAMPLES | USES_TASKS | USES_WAITS, BY_TIME },
	{ "unwatched-cpus", USES_SAMPLES | USES_TASKS, BY_TIME },
	{ "lost-task-records", USES_NAMES, BY_TIME | BY_UNNAMED_THREADS },
	{ "evicted-names", USES_NAMES, BY_UNNAMED_THREADS | BY_UNREAD_CODE },
	{ "shed-tasks", USES_TASKS, BY_TIME },
	{ "late-tasks", USES_TASKS, BY_TIME },
	{ "shed-renames", USES_TASKS | USES_THREAD_NAMES, BY_UNNAMED_THREADS },
	{ "shed-mappings", USES_FUNCTIONS, BY_UNREAD_CODE | BY_TRUNCATED },
	{ "shed-stacks", USES_FUNCTIONS | USES_CALLERS, BY_UNREAD_CODE | BY_TRUNCATED },
	{ "shed-cgroups", USES_READINGS, BY_TIME },
	/* What is then shed or put off has a kind of its own. */
	{ "over-cpu-budget", 0, 0 },
	{ "late-names", USES_FUNCTIONS, BY_UNREAD_CODE },
	{ "unreadable-binaries", USES_FUNCTIONS, BY_UNREAD_CODE },
	{ "postponed-binaries", USES_FUNCTIONS, BY_UNREAD_CODE },
	{ "missing-stacks", USES_FUNCTIONS, BY_COUNT },
	{ "truncated-stacks", USES_CALLERS, BY_TRUNCATED },
	{ "not-unwound", USES_CALLERS, BY_TIME },
	{ "rare-stacks", USES_CALLERS, BY_COUNT },
	/* Where it matters, a query finds the next kind. */
	{ "folded-threads", 0, 0 },
	{ "threads-not-told-apart", USES_WAITS, 0 },
	{ "folded-waits", USES_WAITS, BY_TIME },
	{ "unexplained-waits", USES_WAITS, BY_TIME },
	{ "unfollowed-switches", USES_WAITS, BY_TIME },
	{ "lost-wait-records", USES_WAITS, BY_TIME },
	{ "unfollowed-cgroups", USES_READINGS, BY_TIME },
	{ "unread-cgroups", USES_CGROUP_FILES, BY_TIME },
	{ "uncounted-cgroups", USES_COUNTERS, 0 },
	{ "unattributed-counts", USES_COUNTERS, BY_TIME },
	{ "no-counters", USES_COUNTERS, BY_TIME },
	{ "cpus-changed", USES_COUNTERS, BY_TIME },
	{ "no-cache-id", USES_COUNTERS, 0 },
	{ "no-cache-monitoring", USES_COUNTERS, BY_TIME },
	{ "cache-foreign-threads", USES_COUNTERS, BY_TIME },
	{ "cache-unplaced-threads", USES_COUNTERS, BY_TIME },
};

static const struct effect *effect_of(const char *kind)
{
	static const struct effect unknown = { NULL, USES_ALL, 0 };

	for (size_t i = 0; i < LENGTH(effects); i++)
		if (strcmp(effects[i].kind, kind) == 0)
			return &effects[i];
	return &unknown;
}

unsigned loss_uses_of(const struct keys *keys, bool leaves, unsigned flags)
{
	unsigned uses = USES_WHOLE_SAMPLES | (flags & SOURCE_OFF_CPU ? USES_WAITS : 0);

	if (flags & SOURCE_FROM_CENSUS)
		return USES_WAITS | USES_CGROUP_FILES;
	if (keys && !keys_have(keys, KEY_OF_FRAME))
		return uses & ~(USES_FUNCTIONS | USES_CALLERS);
	return leaves ? uses & ~USES_CALLERS : uses;
}

bool loss_costs(const char *kind, unsigned uses)
{
	return effect_of(kind)->costs & uses;
}

/*
 * For each stack, whether a frame that the answer shows lies in code that was not read. Such code
 * is marked so, or has no build id; a stripped binary has one. NULL when memory runs out.
 */
static bool *find_unread_stacks(const struct chunk *chunk, unsigned uses)
{
	bool *unread = calloc(chunk->stacks.count, sizeof(*unread));

	if (!unread || !(uses & USES_FUNCTIONS))
		return unread;
	for (uint32_t row = 1; row < chunk->stacks.count; row++) {
		const struct chunk_stack *stack = &chunk->stacks.items[row];
		const struct chunk_frame *frame = &chunk->frames.items[stack->frame];
		const struct chunk_binary *binary = &chunk->binaries.items[frame->binary];
		bool is_read = binary->build_id &&
			       !(binary->flags & (CHUNK_BINARY_LATE | CHUNK_BINARY_UNREAD));

		unread[row] = (!frame->symbol && !is_read) ||
			      ((uses & USES_CALLERS) && unread[stack->caller]);
	}
	unread[0] = true;
	return unread;
}

static uint32_t find_off_cpu(const struct chunk *chunk)
{
	for (uint32_t row = 1; row < chunk->events.count; row++)
		if (strcmp(chunk_text(chunk, chunk->events.items[row].name), OFF_CPU_EVENT) == 0)
			return row;
	return ROW_NONE;
}

bool loss_weigh_samples(struct coverage *coverage, const struct selected *selected)
{
	const struct chunk *chunk = selected->chunk;
	struct coverage_basis *basis = &coverage->basis;

	if (!(basis->uses & USES_THREAD_NAMES) || selected->first_sample == selected->end_sample)
		return true;

	AUTO_FREE bool *unread = find_unread_stacks(chunk, basis->uses);
	uint32_t off_cpu = find_off_cpu(chunk);

	if (!unread)
		return false;
	for (uint32_t row = selected->first_sample; row < selected->end_sample; row++) {
		const struct chunk_sample *sample = &chunk->samples.items[row];

		if (!selected->events[sample->event] || !selected->threads[sample->thread])
			continue;

		bool is_wait = sample->event == off_cpu;
		struct sample_weights *weights = is_wait ? &basis->waits : &basis->samples;
		uint64_t weight = is_wait ? sample->period : chunk_sample_count(chunk, row);

		weights->all += weight;
		if (!sample->thread ||
		    (chunk->threads.items[sample->thread].flags & CHUNK_THREAD_COMM_UNKNOWN))
			weights->unnamed_threads += weight;
		if (unread[sample->stack])
			weights->unread_code += weight;
		if (sample->flags & CHUNK_SAMPLE_TRUNCATED)
			weights->truncated += weight;
	}
	return true;
}

static bool is_notable(double part, double whole)
{
	return part > 0 && part >= NOTABLE_SHARE * whole;
}

static bool have_suffered(const struct sample_weights *weights, unsigned measures)
{
	uint64_t most = measures & BY_UNNAMED_THREADS ? weights->unnamed_threads : 0;

	most = MAX(most, measures & BY_UNREAD_CODE ? weights->unread_code : 0);
	most = MAX(most, measures & BY_TRUNCATED ? weights->truncated : 0);
	return is_notable((double)most, (double)weights->all);
}

static double overlap_ns(const struct loss *loss, const struct coverage *coverage)
{
	int64_t since = MAX(loss->since, coverage->since);

	return (double)(MAX(MIN(loss->until, coverage->until), since) - (__int128)since);
}

bool loss_matters(const struct coverage *coverage, const char *kind)
{
	const struct coverage_basis *basis = &coverage->basis;
	const struct effect *effect = effect_of(kind);
	double count = 0;
	double span_ns = 0;

	if (!(effect->costs & (basis->uses ?: USES_ALL)))
		return false;
	if (!effect->measures || basis->needs_each)
		return true;
	array_for_each(loss, &coverage->losses)
		if (strcmp(loss->kind, kind) == 0) {
			count += (double)loss->count;
			span_ns += overlap_ns(loss, coverage);
		}
	if (effect->measures & BY_COUNT)
		return is_notable(count, count + (double)basis->samples.all);
	if (effect->measures & BY_TIME) {
		if (is_notable(span_ns, (double)coverage->recorded_ns))
			return true;
	} else if (!basis->uses) {
		return true;
	}
	return have_suffered(&basis->samples, effect->measures) ||
	       have_suffered(&basis->waits, effect->measures);
}
