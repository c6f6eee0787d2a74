#include "sampling/sample_quota.h"

#include <string.h>
#include <xxhash.h>

#include "base/units.h"
#include "identity/service.h"
#include "sampling/sampler.h"

/* What samples may take of the CPU budget even from a service that is over it for other work. */
#define CPU_PART 0.3
#define BURST_SECONDS 8
/* A service whose debt grows to this even without callers has ever-new names in its leaves. */
#define LEAF_DEBT 1.1

/* In bits. A busy CPU stores about 2 KB a second, and one that runs a compiler 3 or 4. */
enum {
	SERVICE_RATE = 8 * KIB * 8,
	SERVICE_BURST = 128 * KIB * 8,
	FREE_IN_A_SAMPLE = 32 * 8, /* so that a service on many CPUs may store more */
	STACK_BITS = 5,
	CALL_BITS = 15, /* more, for a stack whose last call is new too */
	FRAME_BITS = 40,
	THREAD_BITS = 48,
	CHARACTER_BITS = 3,
	RECURRING_DIVISOR = 12, /* each block of a segment has its own copy */
};

void sample_quota_begin(struct sample_quota *quota, struct resolver *resolver)
{
	double rate = resolver->budget ? resolver->budget->cpus * CPU_PART * SECOND : 0;

	quota->resolver = resolver;
	quota->cpu_ns = quota_make(rate, (uint64_t)(rate * BURST_SECONDS), 1.5);
	quota->bits = quota_make(SERVICE_RATE, SERVICE_BURST, quota_services_of_host());
}

void sample_quota_free(struct sample_quota *quota)
{
	cpu_meter_free(&quota->meter);
	quota_free(&quota->cpu_ns);
	quota_free(&quota->bits);
	shares_free(&quota->shed);
	array_free(&quota->stack_hashes);
}

enum sample_detail sample_quota_open(struct sample_quota *quota, uint64_t service)
{
	const struct cpu_budget *budget = quota->resolver->budget;
	const struct chunk *chunk = quota->resolver->chunk;

	if (!budget)
		return DETAIL_ALL;
	cpu_meter_start(&quota->meter, service);
	quota->strings = string_pool_count(&chunk->strings);
	quota->frames = chunk->frames.count;
	quota->stacks = chunk->stacks.count;
	quota->threads = chunk->threads.count;
	if (!quota_allows(&quota->bits, service, 1))
		return quota_allows(&quota->bits, service, LEAF_DEBT) ? DETAIL_LEAF : DETAIL_THREAD;
	return quota_allows(&quota->cpu_ns, service, 1) || cpu_budget_allows(budget, service)
		       ? DETAIL_ALL
		       : DETAIL_LEAF;
}

static bool is_new(struct sample_quota *quota, uint64_t hash)
{
	size_t index = hash_bits(hash, SEEN_BITS);
	uint64_t mask = UINT64_C(1) << index % 64;

	if (quota->seen[index / 64] & mask)
		return false;
	if (++quota->seen_count > (1 << SEEN_BITS) / 4) {
		memset(quota->seen, 0, sizeof(quota->seen));
		quota->seen_count = 0;
	}
	quota->seen[index / 64] |= mask;
	return true;
}

static uint64_t cost_of(struct sample_quota *quota, uint64_t hash, uint64_t bits)
{
	return is_new(quota, hash) ? bits : bits / RECURRING_DIVISOR;
}

static uint64_t cost_of_stacks(struct sample_quota *quota, const struct chunk *chunk)
{
	uint64_t bits = 0;

	if (!array_reserve(&quota->stack_hashes, chunk->stacks.count))
		return (uint64_t)(chunk->stacks.count - quota->stacks) * (STACK_BITS + CALL_BITS);
	for (uint64_t *hashes = quota->stack_hashes.items;
	     quota->stack_hashes.count < chunk->stacks.count;) {
		size_t row = quota->stack_hashes.count++;
		const struct chunk_stack *stack = &chunk->stacks.items[row];
		uint64_t offset = chunk->frames.items[stack->frame].offset;

		hashes[row] =
			row ? XXH3_64bits_withSeed(&offset, sizeof(offset), hashes[stack->caller])
			    : 0;
		if (row < quota->stacks)
			continue;

		uint64_t caller =
			chunk->frames.items[chunk->stacks.items[stack->caller].frame].offset;

		bits += is_new(quota, hashes[row])
				? STACK_BITS +
					  CALL_BITS * is_new(quota, XXH3_64bits_withSeed(
									    &offset, sizeof(offset),
									    caller))
				: 1;
	}
	return bits;
}

static uint64_t cost_of_new_rows(struct sample_quota *quota, const struct chunk *chunk)
{
	uint64_t bits = (uint64_t)(chunk->threads.count - quota->threads) * THREAD_BITS;

	for (uint32_t row = quota->strings; row < string_pool_count(&chunk->strings); row++) {
		size_t length = string_pool_length(&chunk->strings, row);

		bits += cost_of(quota, XXH3_64bits(chunk_text(chunk, row), length),
				length * CHARACTER_BITS);
	}
	for (uint32_t row = quota->frames; row < chunk->frames.count; row++)
		bits += cost_of(quota, chunk->frames.items[row].offset, FRAME_BITS);
	return bits + cost_of_stacks(quota, chunk);
}

/* A higher rate is the operator's choice, and so costs a service no more. */
static double weight_of(const struct hc_record *sample)
{
	return event_is_clock(&sample->event->attr)
		       ? MIN((double)sample->sample.period * HISTORY_FREQUENCY / SECOND, 1)
		       : 1;
}

void sample_quota_close(struct sample_quota *quota, const struct hc_record *sample,
			uint64_t service)
{
	if (!quota->resolver->budget)
		return;

	uint64_t bits = cost_of_new_rows(quota, quota->resolver->chunk);

	quota_charge(&quota->bits, service,
		     (uint64_t)((double)(bits - MIN(bits, FREE_IN_A_SAMPLE)) * weight_of(sample)));
	cpu_meter_stop(&quota->meter);
}

void sample_quota_shed(struct sample_quota *quota, const struct hc_record *sample, uint64_t cgroup,
		       enum sample_detail detail)
{
	struct resolver *resolver = quota->resolver;
	uint64_t service = service_of_cgroup(resolver->cgroups, cgroup);
	struct hc_record leaf = *sample;

	leaf.sample.stack = NULL;
	leaf.sample.callchain_length = 0;
	resolver_look(resolver, &leaf);
	if (detail == DETAIL_THREAD)
		resolver->trace.depth = 0;
	resolver->trace.truncated = true;
	resolver->trace.cut = CHUNK_CUT_SHED;
	resolver_add_sample(
		resolver, sample,
		resolver_add_event(resolver, sample->event->name, &sample->event->attr),
		resolver_add_cgroup(resolver, detail == DETAIL_THREAD ? service : cgroup));
	shares_add(&quota->shed, service, 1);
}

void sample_quota_advance(struct sample_quota *quota, uint64_t now)
{
	cpu_meter_settle(&quota->meter, quota->resolver->budget, &quota->cpu_ns);
	quota_advance(&quota->cpu_ns, now);
	quota_advance(&quota->bits, now);
}

void sample_quota_cut(struct sample_quota *quota, uint64_t since, uint64_t until)
{
	resolver_add_losses(quota->resolver, LOSS_SHED_STACKS, &quota->shed, since, until);
	quota->stack_hashes.count = 0;
}
