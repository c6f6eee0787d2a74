#include "collect/waits/wait_spans.h"

#include "base/row_set.h"

/* A scan has found the stack by then, if it ever will. */
#define STACK_PATIENCE (4 * SECOND)
#define WORTH_LISTING (30 * SECOND)

enum {
	SPAN_BYTES = 10, /* in the store, for its start and its end */
	/* Listing a span late is the least urgent use of an allowance. */
	LATE_FACTOR = 4,
};

/* The spans of a service that wait in the same way, and are listed together or not at all. */
struct group {
	struct wait_service *service;
	uint64_t stack;
	/* Not part of the key. */
	int64_t bytes;
	bool is_listed;
};

struct wait_span *wait_span_begin(struct wait_entries *gathered, const struct wait_thread *thread)
{
	struct wait_span *span = malloc(sizeof(*span));

	if (!span || !array_append(&gathered->unlisted, span)) {
		free(span);
		gathered->dropped++;
		return NULL;
	}
	*span = (struct wait_span){ SPAN_NEW,      thread->tid,   thread->flags,
				    thread->since, thread->since, .self = thread->self };
	return span;
}

static struct wait_entry entry_of(const struct wait_entries *gathered, const struct wait_span *span)
{
	return (struct wait_entry){ .kind = ENTRY_SPAN,
				    .tid = span->tid,
				    .member_pid = span->self.pid,
				    .member_tid = span->tid,
				    .since = span->start,
				    .until = span->end,
				    .seen = span->end ?: MAX(gathered->period, span->start),
				    .self = span->self,
				    .other = span->waker,
				    .stack = span->stack,
				    .earlier = span->summed_until - span->start,
				    .flags = span->flags };
}

static void enter(struct wait_entries *gathered, const struct wait_entry *entry)
{
	if (wait_entries_place_of(gathered, &entry->self).is_recorded)
		wait_entries_enter(gathered, entry);
}

static void span_free(struct wait_span *span)
{
	wait_stack_release(span->stack);
	free(span);
}

void wait_span_list(struct wait_entries *gathered, const struct wait_span *span)
{
	struct wait_entry entry = entry_of(gathered, span);

	if (span->state == SPAN_LISTED)
		enter(gathered, &entry);
}

void wait_span_end(struct wait_entries *gathered, struct wait_span *span, bool gained_stack)
{
	if (span->state != SPAN_LISTED)
		return;

	struct wait_entry entry = entry_of(gathered, span);

	/* What was entered before is not said again, which spares naming the stack twice. */
	if (span->stack && !gained_stack) {
		entry.stack = NULL;
		entry.flags = 0;
	}
	enter(gathered, &entry);
	span_free(span);
}

static struct wait_service *service_of(struct wait_entries *gathered, const struct wait_span *span)
{
	return wait_entries_service(gathered, wait_entries_place_of(gathered, &span->self).service);
}

static struct group group_of(struct wait_entries *gathered, const struct wait_span *span)
{
	const struct wait_stack *stack = wait_stacks_shorten(&gathered->stacks, span->stack, true);

	return (struct group){ service_of(gathered, span), .stack = stack ? stack->key : 0 };
}

static int64_t bytes_of(struct wait_entries *gathered, const struct wait_span *span)
{
	if (!span->stack || span->stack->costed == gathered->stacks.costings)
		return SPAN_BYTES;
	span->stack->costed = gathered->stacks.costings;
	return SPAN_BYTES + wait_stack_bytes(span->stack);
}

static bool spend(struct wait_entries *gathered, struct wait_service *service, int64_t bytes,
		  int64_t reserve)
{
	if (bytes + reserve > wait_entries_allowance(gathered, service, FOR_SPANS))
		return false;
	service->spent[FOR_SPANS] += bytes;
	return true;
}

static int compare_groups(const void *left, const void *right)
{
	return COMPARE((*(struct group *const *)left)->bytes,
		       (*(struct group *const *)right)->bytes);
}

/* The smallest groups come first, so that an odd wait keeps its thread beside any number of others.
 */
static void choose_groups(struct wait_entries *gathered, struct row_set *groups)
{
	ARRAY(struct group *) smallest = { 0 };

	gathered->stacks.costings++;
	array_for_each(span, &gathered->unlisted) {
		if ((*span)->state != SPAN_NEW)
			continue;

		struct group key = group_of(gathered, *span);
		uint32_t row = row_set_intern(groups, &key);

		if (row != ROW_NONE)
			((struct group *)row_set_at(groups, row))->bytes +=
				bytes_of(gathered, *span);
	}
	for (uint32_t row = 0; row < groups->count; row++)
		if (!array_append(&smallest, (struct group *)row_set_at(groups, row)))
			break;
	array_sort(&smallest, compare_groups);
	array_for_each(group, &smallest)
		(*group)->is_listed = spend(gathered, (*group)->service, (*group)->bytes, 0);
	array_free(&smallest);
}

static bool is_to_be_listed(struct wait_entries *gathered, const struct wait_span *span,
			    struct row_set *groups)
{
	if (span->state == SPAN_NEW) {
		struct group key = group_of(gathered, span);
		uint32_t row = row_set_find(groups, &key);

		return row != ROW_NONE && ((struct group *)row_set_at(groups, row))->is_listed;
	}
	return !span->end && gathered->period - span->start >= WORTH_LISTING &&
	       spend(gathered, service_of(gathered, span), LATE_FACTOR * SPAN_BYTES,
		     100 * SPAN_BYTES);
}

/* The part of a span that no sum has yet. False while it is too early to tell its kind. */
static bool take_part(struct wait_entries *gathered, struct wait_span *span, bool is_over,
		      struct wait_entry *part)
{
	uint64_t until = MAX(is_over ? span->end : gathered->period, span->summed_until);
	uint64_t length = until - span->start;

	if (!is_over && !span->stack && length < gathered->threshold + STACK_PATIENCE)
		return false;
	*part = entry_of(gathered, span);
	part->since = gathered->closing;
	part->until = gathered->period;
	if (!span->stack && length < gathered->threshold) {
		part->kind = ENTRY_TIME;
		part->tally = (struct wait_tally){ .brief = length };
		part->busy_cpu_wait = 0;
		return true;
	}
	part->kind = ENTRY_SUM;
	part->sum = (struct wait_sum){ until - span->summed_until, 1, length,
				       .longest_start = span->start };
	part->flags |= CHUNK_WAIT_PARTS | (is_over ? 0 : CHUNK_WAIT_UNFINISHED);
	if (!is_over)
		part->other = (struct wait_identity){ 0 };
	span->summed_until = until;
	return true;
}

void wait_spans_close(struct wait_entries *gathered)
{
	struct row_set groups = row_set_make(sizeof(struct group), offsetof(struct group, bytes));
	size_t kept = 0;

	choose_groups(gathered, &groups);
	array_for_each(item, &gathered->unlisted) {
		struct wait_span *span = *item;
		bool is_over = span->end && span->end <= gathered->period;
		struct wait_entry part;

		if (is_to_be_listed(gathered, span, &groups)) {
			span->state = SPAN_LISTED;
			wait_span_list(gathered, span);
			if (span->end)
				span_free(span);
			continue;
		}
		span->state = SPAN_SUMMED;
		if (take_part(gathered, span, is_over, &part))
			wait_entries_add(gathered, &part);
		if (is_over)
			span_free(span);
		else
			gathered->unlisted.items[kept++] = span;
	}
	gathered->unlisted.count = kept;
	row_set_free(&groups);
}

void wait_spans_free(struct wait_entries *gathered)
{
	array_for_each(span, &gathered->unlisted)
		free(*span);
	array_free(&gathered->unlisted);
}
