#include "perfdata/replay/replay_cache.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

void replay_cache_note(struct replay_cache *cache, const struct hc_record *record)
{
	if (record->kind == HC_RECORD_CGROUP || record->header->type == PERF_RECORD_KSYMBOL ||
	    (record->kind == HC_RECORD_MMAP && record->pid <= 0))
		cache->common_changes++;
	else if (record->kind != HC_RECORD_OTHER)
		cache->changes[(unsigned)record->pid % PID_SLOTS]++;
}

/* Both counts only rise, so their sum changes whenever either does. */
static uint64_t era_of(const struct replay_cache *cache, pid_t pid)
{
	return (uint64_t)pid << 32 |
	       (cache->common_changes + cache->changes[(unsigned)pid % PID_SLOTS]);
}

static const struct known_thread *thread_of(struct replay_cache *cache, struct resolver *resolver,
					    const struct hc_record *sample)
{
	struct known_thread *known =
		&cache->threads[hash_bits((uint32_t)sample->tid, THREAD_CACHE_BITS)];
	uint64_t era = era_of(cache, sample->pid);

	if (known->row && known->tid == sample->tid && known->era == era &&
	    known->cgroup_id == sample->sample.cgroup_id)
		return known;
	resolver_find_task(resolver, sample);

	uint32_t cgroup =
		resolver_add_cgroup(resolver, task_sampled_cgroup(resolver->task, sample));

	*known = (struct known_thread){ era, sample->sample.cgroup_id, resolver->task, sample->tid,
					resolver_add_thread(resolver, resolver->task, sample,
							    cgroup) };
	return known;
}

static void take_stack(struct replay_cache *cache, struct resolver *resolver,
		       const struct hc_task *task, const struct hc_record *sample,
		       struct known_stack *known)
{
	struct stack_trace *trace = &resolver->trace;

	trace->cache = &cache->frames;
	cache->frames.user_era = era_of(cache, task ? task->pid : -1);
	cache->frames.kernel_era = era_of(cache, -2);
	stack_trace_take(trace, resolver->symbolizer, task, sample);
	known->row = stack_trace_store(trace, resolver->chunk);
	known->flags = stack_trace_sample_flags(trace);
}

static const struct known_stack *stack_of(struct replay_cache *cache, struct resolver *resolver,
					  const struct hc_task *task,
					  const struct hc_record *sample)
{
	const struct hc_sample *fields = &sample->sample;

	/* A stack that is unwound from registers depends on far more than its chain. */
	if (fields->registers) {
		take_stack(cache, resolver, task, sample, &cache->unwound);
		return &cache->unwound;
	}

	uint64_t era = era_of(cache, task ? task->pid : -1);
	uint64_t chain =
		XXH3_64bits(fields->callchain, fields->callchain_length * sizeof(uint64_t));
	struct known_stack *known =
		&cache->stacks[hash_bits(chain ^ fields->address ^ era << 8, STACK_CACHE_BITS)];

	if (!known->row || known->chain != chain || known->address != fields->address ||
	    known->era != era || known->misc != sample->header->misc) {
		*known = (struct known_stack){ chain, fields->address, era,
					       .misc = sample->header->misc };
		take_stack(cache, resolver, task, sample, known);
	}
	return known;
}

void replay_cache_add(struct replay_cache *cache, struct resolver *resolver,
		      const struct hc_record *sample, uint32_t event)
{
	const struct known_thread *thread = thread_of(cache, resolver, sample);
	const struct known_stack *stack = stack_of(cache, resolver, thread->task, sample);

	resolver_append_sample(resolver, sample,
			       (struct chunk_sample){ .event = event,
						      .thread = thread->row,
						      .stack = stack->row,
						      .flags = stack->flags });
}
