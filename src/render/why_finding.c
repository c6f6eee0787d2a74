/* The sentences on top of an explanation: where the time went, to whom, and what has changed. */
#include "base/clock.h"
#include "base/text.h"
#include "base/times.h"
#include "render/answer.h"
#include "render/why_words.h"

/* A part matters from this share of the active time on, and so does a change in one. */
#define NOTABLE 0.1
#define HANG_NS SECOND

enum {
	MOST_PARTS = 3
};

static double share(int64_t part, int64_t whole)
{
	return whole > 0 ? (double)part / (double)whole : 0;
}

/* The parts that matter, the largest first. Returns how many. */
static size_t rank(const struct time_split *time, enum why_part *parts)
{
	size_t count = 0;

	for (enum why_part part = 0; !why_part_is_rest(part); part++) {
		size_t place = count;

		if (share(why_part_ns(time, part), why_active_ns(time)) < NOTABLE)
			continue;
		for (; place && why_part_ns(time, parts[place - 1]) < why_part_ns(time, part);
		     place--)
			parts[place] = parts[place - 1];
		parts[place] = part;
		count++;
	}
	return MIN(count, MOST_PARTS);
}

static void put_split(struct buffer *text, const struct time_split *time,
		      const enum why_part *parts, size_t count)
{
	buffer_printf(text, "These threads spent");
	for (size_t index = 0; index < count; index++) {
		int64_t ns = why_part_ns(time, parts[index]);
		const char *joint = index + 1 < count ? "," : " and";

		buffer_printf(text, "%s %s (%.0f%%) %s", index ? joint : "",
			      duration_format(ns).text, 100 * share(ns, why_active_ns(time)),
			      why_part_name(parts[index]));
	}
	if (time->by_kind_ns[WAIT_SLEEP] || time->by_kind_ns[WAIT_IDLE])
		buffer_printf(text, ", leaving aside sleep and idling");
	buffer_printf(text, ".");
}

static void put_holder(struct buffer *text, const struct explanation *explanation)
{
	if (!explanation->rivals.count)
		return;

	const struct explained_rival *rival = &explanation->rivals.items[0];
	double part = share(rival->ns, explanation->time.cpu_wait_ns);

	if (rival->holder.kind == PARTY_IDLE) {
		buffer_printf(text, "the CPU was waking from idle");
	} else {
		buffer_printf(text, "the CPU was held by %s", rival->selected ? "their own " : "");
		why_put_party(text, explanation, &rival->holder);
	}
	buffer_printf(text, " for %.0f%% of the wait", 100 * MIN(part, 1));
}

static void put_block(struct buffer *text, const struct explanation *explanation,
		      enum wait_kind kind)
{
	array_for_each(block, &explanation->blocks) {
		if (block->kind != kind)
			continue;
		buffer_printf(text, "they blocked most in ");
		why_put_place(text, explanation, block->stack);
		if (block->waker.kind == PARTY_THREAD) {
			buffer_printf(text, ", until woken by ");
			why_put_party(text, explanation, &block->waker);
		}
		return;
	}
}

static void put_cause(struct buffer *text, const struct explanation *explanation,
		      enum why_part part)
{
	if (part == PART_CPU_WAIT)
		put_holder(text, explanation);
	else if (part == PART_THROTTLED)
		buffer_printf(text, "their cgroup used up its CPU quota");
	else if (part == PART_BLOCKED + WAIT_BRIEF)
		buffer_printf(text, "waits under %s keep no stack",
			      duration_format(explanation->threshold_ns).text);
	else if (part >= PART_BLOCKED)
		put_block(text, explanation, part - PART_BLOCKED);
}

static bool put_hang(struct buffer *text, const struct explanation *explanation)
{
	array_for_each(stall, &explanation->stalls) {
		if (!stall->ongoing || stall->ns < HANG_NS ||
		    why_part_is_rest(why_stall_part(stall)))
			continue;
		buffer_printf(text, "thread %d (", stall->tid);
		text_put_visible(text, answer_name(why_party_comm(explanation, &stall->thread)));
		buffer_printf(text, ") was still %s", why_part_name(why_stall_part(stall)));
		if (stall->state == STALL_BLOCKED) {
			buffer_printf(text, " in ");
			why_put_place(text, explanation, stall->stack);
		}
		buffer_printf(text, " at %s, after %s%s",
			      time_format_clock(stall->start + stall->ns, 0).text,
			      stall->rough_start ? "at least " : "",
			      duration_format(stall->ns).text);
		return true;
	}
	return false;
}

/* Adds a clause to the sentence that begins at `start`. Each begins with a small letter. */
static void join(struct buffer *text, size_t start, struct buffer *clause)
{
	const char *words = buffer_text(clause);

	if (*words && text->size == start)
		buffer_printf(text, " %c%s", *words - 'a' + 'A', words + 1);
	else if (*words)
		buffer_printf(text, "; %s", words);
	buffer_clear(clause);
}

static void put_causes(struct buffer *text, const struct explanation *explanation,
		       const enum why_part *parts, size_t count)
{
	AUTO_BUFFER struct buffer clause = { 0 };
	size_t start = text->size;
	bool told_block = put_hang(&clause, explanation);

	join(text, start, &clause);
	for (size_t index = 0; index < count; index++) {
		if (parts[index] >= PART_BLOCKED && told_block)
			continue;
		put_cause(&clause, explanation, parts[index]);
		told_block |= parts[index] >= PART_BLOCKED;
		join(text, start, &clause);
	}
	if (text->size > start)
		buffer_printf(text, ".");
}

static void put_change(struct buffer *text, const struct explanation *explanation)
{
	const struct time_split *time = &explanation->time;
	int64_t active_before = why_scale_before(explanation, why_active_ns(&explanation->before));
	enum why_part changed = PART_RUNNING;
	int64_t change = 0;

	if (active_before == TIME_UNKNOWN) {
		buffer_printf(text, " The period before was not recorded.");
		return;
	}
	/* What grew is the news, even where something else shrank more. */
	int64_t notable = (int64_t)(NOTABLE * (double)MAX(why_active_ns(time), active_before));

	for (enum why_part part = 0; !why_part_is_rest(part); part++) {
		int64_t before =
			why_scale_before(explanation, why_part_ns(&explanation->before, part));
		int64_t own = why_part_ns(time, part) - before;

		if (before == TIME_UNKNOWN || why_part_ns(time, part) == TIME_UNKNOWN ||
		    llabs(own) <= notable)
			continue;
		if (own > 0 ? own > change : change <= 0 && own < change) {
			change = own;
			changed = part;
		}
	}
	if (!change) {
		buffer_printf(text, " The period before was much the same.");
		return;
	}
	buffer_printf(text, " Against the period before, the time spent %s %s from %s to %s.",
		      why_part_name(changed), change > 0 ? "rose" : "fell",
		      duration_format(why_part_ns(time, changed) - change).text,
		      duration_format(why_part_ns(time, changed)).text);
}

static void put_pressure(struct buffer *text, const struct time_split *time)
{
	const struct {
		int64_t ns;
		const char *words;
	} stalls[] = { { time->cpu_wait_ns, "a CPU" },
		       { time->io_pressure_ns, "I/O" },
		       { time->memory_pressure_ns, "memory" } };
	size_t worst = 0;

	for (size_t index = 1; index < LENGTH(stalls); index++)
		if (stalls[index].ns > stalls[worst].ns)
			worst = index;
	buffer_printf(text, "By their cgroup files, these threads ran for %s",
		      time->on_cpu_ns == TIME_UNKNOWN ? "an unknown time"
						      : duration_format(time->on_cpu_ns).text);
	if (time->throttled_ns > 0)
		buffer_printf(text, ", were throttled for %s",
			      duration_format(time->throttled_ns).text);
	if (stalls[worst].ns > 0)
		buffer_printf(text, ", and some were waiting for %s during %s", stalls[worst].words,
			      duration_format(stalls[worst].ns).text);
	buffer_printf(text, ".");
}

void why_put_finding(struct buffer *text, const struct explanation *explanation)
{
	const struct time_split *time = &explanation->time;
	enum why_part parts[PART_COUNT];
	size_t count = rank(time, parts);

	if (explanation_is_empty(explanation)) {
		buffer_printf(text,
			      "Nothing in this range says how such threads spent their time.");
		return;
	}
	if (explanation->basis == BASIS_CGROUP_FILES) {
		put_pressure(text, time);
	} else if (!count) {
		buffer_printf(text, "These threads only slept or were idle.");
	} else {
		put_split(text, time, parts, count);
		put_causes(text, explanation, parts, count);
	}
	put_change(text, explanation);
}
