#include "collect/waits/wait_stacks.h"

#include <linux/perf_event.h>
#include <string.h>

static size_t depth_of(const __u64 *addresses, size_t limit)
{
	size_t depth = 0;

	while (depth < limit && addresses[depth])
		depth++;
	return depth;
}

static void append(struct wait_stack *stack, uint64_t context, const __u64 *addresses, size_t depth)
{
	if (!depth)
		return;
	stack->chain[stack->length++] = context;
	memcpy(stack->chain + stack->length, addresses, depth * sizeof(*addresses));
	stack->length += depth;
}

static struct wait_stack *copy(const struct wait_addresses *addresses)
{
	size_t kernel = depth_of(addresses->kernel, WAIT_KERNEL_DEPTH);
	/* With frames missing in between, the user's would seem to call what they did not. */
	size_t user = kernel < WAIT_KERNEL_DEPTH ? depth_of(addresses->user, WAIT_USER_DEPTH) : 0;
	struct wait_stack *stack =
		calloc(1, sizeof(*stack) + (kernel + user + 2) * sizeof(uint64_t));

	if (!stack)
		return NULL;
	stack->flags = (uint32_t)addresses->flags;
	if (kernel == WAIT_KERNEL_DEPTH || user == WAIT_USER_DEPTH)
		stack->flags |= CHUNK_WAIT_TRUNCATED;
	append(stack, PERF_CONTEXT_KERNEL, addresses->kernel, kernel);
	append(stack, PERF_CONTEXT_USER, addresses->user, user);
	return stack;
}

struct wait_stack *wait_stacks_get(struct wait_stacks *stacks, uint64_t key)
{
	struct wait_addresses addresses;

	if (!key)
		return NULL;

	struct wait_stack *stack = map_get(&stacks->by_key, key);

	if (!stack && (!wait_probes_read_stack(stacks->probes, key, &addresses) ||
		       !(stack = copy(&addresses)) || !map_put(&stacks->by_key, key, stack))) {
		free(stack);
		return NULL;
	}
	stack->key = key;
	stack->recent = true;
	return wait_stack_hold(stack);
}

struct wait_stack *wait_stacks_shorten(struct wait_stacks *stacks, struct wait_stack *stack,
				       bool with_leaf)
{
	if (!stack || stack->shorter[with_leaf])
		return stack ? stack->shorter[with_leaf] : NULL;

	size_t length = 0;
	uint64_t key = 0;

	while (length < stack->length && stack->chain[length] != PERF_CONTEXT_USER)
		length++;
	if (length == stack->length)
		return stack;
	length += with_leaf ? 2 : 0;
	for (size_t index = 0; index < length; index++)
		key = ((key << 23 | key >> 41) ^ stack->chain[index]) * 0x9e3779b97f4a7c15;
	/* The kernel's keys are odd. */
	key = (key | 2) & ~UINT64_C(1);
	if (key == stack->key)
		return stack;

	struct wait_stack *shorter = map_get(&stacks->by_key, key);

	if (!shorter) {
		shorter = calloc(1, sizeof(*shorter) + length * sizeof(uint64_t));
		if (!shorter || !map_put(&stacks->by_key, key, shorter)) {
			free(shorter);
			return stack;
		}
		shorter->key = key;
		shorter->flags = CHUNK_WAIT_TRUNCATED | CHUNK_WAIT_SHORTENED;
		shorter->length = length;
		memcpy(shorter->chain, stack->chain, length * sizeof(uint64_t));
	}
	return stack->shorter[with_leaf] = wait_stack_hold(shorter);
}

static bool free_if_unused(void *value, void *context UNUSED)
{
	struct wait_stack *stack = value;

	if (stack->references || stack->recent)
		return false;
	wait_stack_release(stack->shorter[0]);
	wait_stack_release(stack->shorter[1]);
	free(stack);
	return true;
}

void wait_stacks_collect(struct wait_stacks *stacks)
{
	map_remove_if(&stacks->by_key, free_if_unused, NULL);
	map_for_each(entry, &stacks->by_key)
		((struct wait_stack *)entry->value)->recent = false;
}

void wait_stacks_free(struct wait_stacks *stacks)
{
	map_free_with_values(&stacks->by_key);
}
