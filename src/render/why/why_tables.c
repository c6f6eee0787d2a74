#include "render/why/why_tables.h"

#include "base/clock.h"
#include "base/times.h"
#include "render/answer.h"
#include "render/why/why_words.h"

enum {
	BAR_WIDTH = 30,
	CALLERS_SHOWN = 2,
};

static void put_time(struct text_table *table, int64_t ns)
{
	text_table_put(table, ns == TIME_UNKNOWN ? "unknown" : duration_format(ns).text);
}

static void put_share(struct text_table *table, int64_t part, int64_t whole)
{
	text_table_put(table,
		       whole > 0 ? answer_percent(100.0 * (double)part / (double)whole).text : "");
}

static void put_buffer(struct text_table *table, struct buffer *text)
{
	text_table_put(table, buffer_text(text));
	table->failed |= text->failed;
	buffer_clear(text);
}

static bool is_found(const struct why_page *page, enum time_part part)
{
	for (size_t index = 0; index < page->findings.count; index++)
		if (page->findings.items[index].part == part)
			return true;
	return false;
}

/* 0 for a part that gets no row. */
static double interest_of_part(const struct why_page *page, enum time_part part)
{
	const struct breakdown *breakdown = page->breakdown;
	int64_t ns = MAX(time_split_part(&breakdown->time, part),
			 breakdown_scaled(breakdown, time_split_part(&breakdown->before, part)));

	if (part <= PART_CPU_WAIT || is_found(page, part))
		return 1e30;
	if (page->is_brief && ns < findings_floor_ns(breakdown) / 5)
		return 0;
	return (double)MAX(ns, part < PART_BLOCKED);
}

size_t why_table_of_states(struct text_table *table, const struct why_page *page, size_t rows)
{
	const struct breakdown *breakdown = page->breakdown;
	bool compares = breakdown->baseline == BASELINE_GOOD;
	bool has_shares = breakdown->basis == BASIS_WAITS;
	size_t count = 0;

	text_table_add_column(table, "STATE", COLUMN_TEXT);
	text_table_add_column(table, "TIME", COLUMN_NUMBER);
	if (has_shares)
		text_table_add_column(table, "SHARE", COLUMN_NUMBER);
	if (compares)
		text_table_add_column(table, "BEFORE", COLUMN_NUMBER);
	for (enum time_part part = 0; part < PART_COUNT; part++) {
		double interest = interest_of_part(page, part);
		int64_t ns = time_split_part(&breakdown->time, part);
		size_t ahead = 0;

		for (enum time_part other = 0; other < PART_COUNT; other++)
			ahead += interest_of_part(page, other) > interest;
		if (!interest || (page->is_brief && (ahead >= rows || count == rows)))
			continue;
		count++;
		text_table_put(table, why_part_name(part));
		put_time(table, ns);
		if (has_shares)
			put_share(table, ns, time_split_sum(&breakdown->time, PART_COUNT));
		if (compares)
			put_time(table,
				 breakdown_scaled(breakdown,
						  time_split_part(&breakdown->before, part)));
	}
	return count;
}

struct ranked_group {
	int rank;
	int64_t ns;
	const struct wait_group *group;
};

static int compare_groups(const void *left, const void *right)
{
	const struct ranked_group *a = left;
	const struct ranked_group *b = right;

	return COMPARE(a->rank, b->rank) ?: COMPARE(b->ns, a->ns) ?: COMPARE(a->group, b->group);
}

/* The findings' own, then what is large and may have held a thread up, then the rest. */
static struct ranked_group rank_group(const struct why_page *page, const struct wait_group *group)
{
	int64_t ns = MAX(group->now.ns, breakdown_scaled(page->breakdown, group->before.ns));
	bool rests = wait_kind_is_rest(group->kind) || group->role == WAKER_NOBODY ||
		     wait_lengths_typical(&group->now) >= page->breakdown->time.lived_ns ||
		     (wait_group_is_timeout(group) &&
		      !(page->findings.count && page->findings.items->retries_ns));

	for (size_t index = 0; index < page->findings.count; index++)
		if (page->findings.items[index].place == group)
			return (struct ranked_group){ (int)index - MOST_FINDINGS, ns, group };
	if (ns < findings_floor_ns(page->breakdown))
		return (struct ranked_group){ 2, ns, group };
	return (struct ranked_group){ rests && !wait_kind_is_stall(group->kind), ns, group };
}

static void add_wait_columns(struct text_table *table, const char *title)
{
	text_table_add_column(table, title, COLUMN_NUMBER);
	text_table_add_column(table, "WAITS", COLUMN_NUMBER);
	text_table_add_column(table, "TYPICAL", COLUMN_NUMBER);
}

static void put_waits(struct text_table *table, const struct wait_lengths *lengths, double scale)
{
	uint64_t count = (uint64_t)MAX((double)lengths->count * scale + 0.5, lengths->ns > 0);

	put_time(table, (int64_t)((double)lengths->ns * scale));
	text_table_put(table, answer_count(count).text);
	text_table_put(table, count ? duration_format(wait_lengths_typical(lengths)).text : "-");
}

static void put_waker(struct buffer *text, const struct breakdown *breakdown,
		      const struct wait_group *group)
{
	if (group->role == WAKER_NOBODY) {
		buffer_printf(text, "[not yet]");
	} else if (group->role == WAKER_OWN_THREAD) {
		buffer_printf(text, "[own thread]");
	} else {
		why_put_name(text, why_actor_comm(breakdown, &group->waker));
		if (group->waker.pid > 0)
			buffer_printf(text, " %d", group->waker.pid);
	}
}

size_t why_table_of_waits(struct text_table *table, const struct why_page *page, size_t rows)
{
	const struct breakdown *breakdown = page->breakdown;
	bool compares = breakdown->baseline == BASELINE_GOOD;
	AUTO_BUFFER struct buffer text = { 0 };
	ARRAY(struct ranked_group) ranked = { 0 };
	size_t count = 0;

	add_wait_columns(table, "BLOCKED");
	if (compares)
		add_wait_columns(table, "BEFORE");
	text_table_add_column(table, "WOKEN BY", COLUMN_TEXT);
	text_table_add_column(table, "IN", COLUMN_TEXT);
	array_for_each(group, &breakdown->groups)
		if (group->whole != ROW_NONE && (group->now.ns || compares))
			table->failed |= !array_append(&ranked, rank_group(page, group));
	array_sort(&ranked, compare_groups);
	array_for_each(each, &ranked) {
		if (count == rows || (page->is_brief && count && each->rank == 2))
			break;
		count++;
		put_waits(table, &each->group->now, 1);
		if (compares)
			put_waits(table, &each->group->before, breakdown_scale(breakdown));
		put_waker(&text, breakdown, each->group);
		put_buffer(table, &text);
		if (breakdown->several_processes) {
			why_put_name(&text,
				     breakdown_text(breakdown, each->group->service.process));
			buffer_printf(&text, ": ");
		}
		why_put_place(&text, breakdown, each->group->stack,
			      each->group->has_other_stacks ? 0 : CALLERS_SHOWN);
		put_buffer(table, &text);
	}
	array_free(&ranked);
	return count;
}

size_t why_table_of_contenders(struct text_table *table, const struct why_page *page, size_t rows)
{
	const struct breakdown *breakdown = page->breakdown;
	int64_t whole = breakdown->time.ns[PART_CPU_WAIT];
	size_t count = MIN(breakdown->contenders.count, rows);

	if (page->is_brief && breakdown->time.busy_cpu_wait_ns < findings_floor_ns(breakdown))
		return 0;
	text_table_add_column(table, "CPU WAIT", COLUMN_NUMBER);
	text_table_add_column(table, "SHARE", COLUMN_NUMBER);
	text_table_add_column(table, "BEHIND", COLUMN_TEXT);
	text_table_add_column(table, "PROCESS", COLUMN_TEXT);
	text_table_add_column(table, "CGROUP", COLUMN_PATH);
	for (size_t index = 0; index < count; index++) {
		const struct explained_contender *contender = &breakdown->contenders.items[index];
		const struct actor *holder = &contender->holder;
		bool idle = holder->kind == ACTOR_IDLE;

		put_time(table, contender->ns);
		put_share(table, contender->ns, whole);
		text_table_put(table, answer_name(why_actor_comm(breakdown, holder)));
		text_table_put(table,
			       idle ? "" : answer_name(breakdown_text(breakdown, holder->process)));
		text_table_put(table,
			       idle ? "" : answer_name(breakdown_text(breakdown, holder->cgroup)));
	}
	return count;
}

/* Any idle thread has long waits, so the text has only those that are surely, or are found, more.
 */
static bool is_stall(const struct why_page *page, const struct stall *stall)
{
	if (page->is_brief && stall->ns < MIN(findings_floor_ns(page->breakdown), SECOND / 10))
		return false;
	if (stall->part < PART_BLOCKED || wait_kind_is_stall(stall->part - PART_BLOCKED))
		return true;
	return stall->part == PART_BLOCKED + WAIT_OTHER ||
	       (!page->is_brief && stall->waker.kind == ACTOR_THREAD &&
		!wait_kind_is_rest(stall->part - PART_BLOCKED));
}

size_t why_table_of_stalls(struct text_table *table, const struct why_page *page, size_t rows)
{
	const struct breakdown *breakdown = page->breakdown;
	AUTO_BUFFER struct buffer text = { 0 };
	size_t count = 0;

	text_table_add_column(table, "STALL", COLUMN_NUMBER);
	text_table_add_column(table, "FROM", COLUMN_FIXED);
	text_table_add_column(table, "TID", COLUMN_NUMBER);
	text_table_add_column(table, "COMM", COLUMN_TEXT);
	text_table_add_column(table, "STATE", COLUMN_TEXT);
	array_for_each(stall, &breakdown->stalls) {
		bool is_old = breakdown->coverage.until - stall->start > DAY / 2;

		if (count == rows || !is_stall(page, stall))
			continue;
		count++;
		text_table_printf(table, "%s%s", stall->ongoing || stall->rough_start ? "≥ " : "",
				  duration_format(stall->ns).text);
		text_table_put(
			table,
			(is_old ? time_format_local : time_format_clock)(stall->start, 3).text);
		text_table_printf(table, "%d", stall->tid);
		text_table_put(table, answer_name(why_actor_comm(breakdown, &stall->thread)));
		buffer_printf(&text, "%s%s", stall->ongoing ? "still " : "",
			      why_part_name(stall->part));
		if (stall->part >= PART_BLOCKED) {
			buffer_printf(&text, " in ");
			why_put_place(&text, breakdown, stall->stack, 0);
		}
		put_buffer(table, &text);
	}
	return count;
}

size_t why_table_of_cpu_waits(struct text_table *table, const struct why_page *page,
			      size_t rows UNUSED)
{
	static const int64_t bounds_us[] = { WAIT_CLASS_BOUNDS_US };
	const uint64_t *counts = page->breakdown->cpu_waits;
	size_t first = WAIT_CLASS_COUNT;
	size_t last = 0;
	uint64_t most = 0;

	for (size_t index = 0; index < WAIT_CLASS_COUNT; index++)
		if (counts[index]) {
			first = MIN(first, index);
			last = index;
			most = MAX(most, counts[index]);
		}
	if (!most || page->is_brief)
		return 0;
	text_table_add_column(table, "CPU WAITS OF", COLUMN_NUMBER);
	text_table_add_column(table, "COUNT", COLUMN_NUMBER);
	text_table_add_column(table, "", COLUMN_TEXT);
	for (size_t index = first; index <= last; index++) {
		bool open = index == LENGTH(bounds_us);
		char bar[BAR_WIDTH + 1] = { 0 };

		text_table_printf(table, "%s %s", open ? "over" : "under",
				  duration_format(bounds_us[index - open] * MICROSECOND).text);
		text_table_put(table, answer_count(counts[index]).text);
		if (counts[index])
			memset(bar, '#',
			       MAX((size_t)((double)counts[index] / (double)most * BAR_WIDTH), 1));
		text_table_put(table, bar);
	}
	return last - first + 1;
}
