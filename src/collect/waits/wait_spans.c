#include "collect/waits/wait_spans.h"

#include "base/row_set.h"

/* A survey has found the stack by then, if it ever will. */
#define STACK_PATIENCE (4 * SECOND)
#define WORTH_LISTING (30 * SECOND)

enum {
	SPAN_BYTES = 10, /* in the store, for its start and its end */
	/* Listing a span late is the least urgent use of an allowance. */
	LATE_FACTOR = 4,
};

/* The spans of a service that wait in the same way, and are listed together or not at all. */
struct crowd {
	struct wait_service *service;
	uint64_t stack;
	/* Not part of the key. */
	int64_t bytes;
	bool is_listed;
};

struct wait_span *wait_span_begin(struct wait_books *books, const struct wait_thread *thread)
{
	struct wait_span *span = malloc(sizeof(*span));

	if (!span || !array_append(&books->unlisted, span)) {
		free(span);
		books->dropped++;
		return NULL;
	}
	*span = (struct wait_span){ SPAN_NEW,      thread->tid,   thread->flags,
				    thread->since, thread->since, .self = thread->self };
	return span;
}

static struct wait_entry entry_of(const struct wait_books *books, const struct wait_span *span)
{
	return (struct wait_entry){ .kind = ENTRY_SPAN,
				    .tid = span->tid,
				    .member_pid = span->self.pid,
				    .member_tid = span->tid,
				    .since = span->start,
				    .until = span->end,
				    .seen = span->end ?: MAX(books->period, span->start),
				    .self = span->self,
				    .other = span->waker,
				    .stack = span->stack,
				    .earlier = span->summed_until - span->start,
				    .flags = span->flags };
}

static void enter(struct wait_books *books, const struct wait_entry *entry)
{
	if (wait_books_home_of(books, &entry->self).is_recorded)
		wait_books_enter(books, entry);
}

static void span_free(struct wait_span *span)
{
	wait_stack_release(span->stack);
	free(span);
}

void wait_span_list(struct wait_books *books, const struct wait_span *span)
{
	struct wait_entry entry = entry_of(books, span);

	if (span->state == SPAN_LISTED)
		enter(books, &entry);
}

void wait_span_end(struct wait_books *books, struct wait_span *span, bool gained_stack)
{
	if (span->state != SPAN_LISTED)
		return;

	struct wait_entry entry = entry_of(books, span);

	/* What was entered before is not said again, which spares naming the stack twice. */
	if (span->stack && !gained_stack) {
		entry.stack = NULL;
		entry.flags = 0;
	}
	enter(books, &entry);
	span_free(span);
}

static struct wait_service *service_of(struct wait_books *books, const struct wait_span *span)
{
	return wait_books_service(books, wait_books_home_of(books, &span->self).service);
}

static struct crowd crowd_of(struct wait_books *books, const struct wait_span *span)
{
	const struct wait_stack *stack = wait_stacks_shorten(&books->stacks, span->stack, true);

	return (struct crowd){ service_of(books, span), .stack = stack ? stack->key : 0 };
}

static int64_t bytes_of(struct wait_books *books, const struct wait_span *span)
{
	if (!span->stack || span->stack->costed == books->stacks.costings)
		return SPAN_BYTES;
	span->stack->costed = books->stacks.costings;
	return SPAN_BYTES + wait_stack_bytes(span->stack);
}

static bool spend(struct wait_books *books, struct wait_service *service, int64_t bytes,
		  int64_t reserve)
{
	if (bytes + reserve > wait_books_allowance(books, service, FOR_SPANS))
		return false;
	service->spent[FOR_SPANS] += bytes;
	return true;
}

static int compare_crowds(const void *left, const void *right)
{
	return COMPARE((*(struct crowd *const *)left)->bytes,
		       (*(struct crowd *const *)right)->bytes);
}

/* The smallest crowds come first, so that an odd wait keeps its thread beside any number of others.
 */
static void choose_crowds(struct wait_books *books, struct row_set *crowds)
{
	ARRAY(struct crowd *) smallest = { 0 };

	books->stacks.costings++;
	array_for_each(span, &books->unlisted) {
		if ((*span)->state != SPAN_NEW)
			continue;

		struct crowd key = crowd_of(books, *span);
		uint32_t row = row_set_intern(crowds, &key);

		if (row != ROW_NONE)
			((struct crowd *)row_set_at(crowds, row))->bytes += bytes_of(books, *span);
	}
	for (uint32_t row = 0; row < crowds->count; row++)
		if (!array_append(&smallest, (struct crowd *)row_set_at(crowds, row)))
			break;
	array_sort(&smallest, compare_crowds);
	array_for_each(crowd, &smallest)
		(*crowd)->is_listed = spend(books, (*crowd)->service, (*crowd)->bytes, 0);
	array_free(&smallest);
}

static bool is_to_be_listed(struct wait_books *books, const struct wait_span *span,
			    struct row_set *crowds)
{
	if (span->state == SPAN_NEW) {
		struct crowd key = crowd_of(books, span);
		uint32_t row = row_set_find(crowds, &key);

		return row != ROW_NONE && ((struct crowd *)row_set_at(crowds, row))->is_listed;
	}
	return !span->end && books->period - span->start >= WORTH_LISTING &&
	       spend(books, service_of(books, span), LATE_FACTOR * SPAN_BYTES, 100 * SPAN_BYTES);
}

/* The part of a span that no sum has yet. False while it is too early to tell its kind. */
static bool take_part(struct wait_books *books, struct wait_span *span, bool is_over,
		      struct wait_entry *part)
{
	uint64_t until = MAX(is_over ? span->end : books->period, span->summed_until);
	uint64_t length = until - span->start;

	if (!is_over && !span->stack && length < books->threshold + STACK_PATIENCE)
		return false;
	*part = entry_of(books, span);
	part->since = books->closing;
	part->until = books->period;
	if (!span->stack && length < books->threshold) {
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
		part->other = (struct wait_party){ 0 };
	span->summed_until = until;
	return true;
}

void wait_spans_close(struct wait_books *books)
{
	struct row_set crowds = row_set_make(sizeof(struct crowd), offsetof(struct crowd, bytes));
	size_t kept = 0;

	choose_crowds(books, &crowds);
	array_for_each(item, &books->unlisted) {
		struct wait_span *span = *item;
		bool is_over = span->end && span->end <= books->period;
		struct wait_entry part;

		if (is_to_be_listed(books, span, &crowds)) {
			span->state = SPAN_LISTED;
			wait_span_list(books, span);
			if (span->end)
				span_free(span);
			continue;
		}
		span->state = SPAN_SUMMED;
		if (take_part(books, span, is_over, &part))
			wait_books_add(books, &part);
		if (is_over)
			span_free(span);
		else
			books->unlisted.items[kept++] = span;
	}
	books->unlisted.count = kept;
	row_set_free(&crowds);
}

void wait_spans_free(struct wait_books *books)
{
	array_for_each(span, &books->unlisted)
		free(*span);
	array_free(&books->unlisted);
}
