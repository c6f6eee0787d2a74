/*
 * A beginning is remembered as the number of its sample. Those still open at the end of a chunk are
 * copied, with their names, stacks and values, to a chunk of our own, and the rest cost no copy.
 */
#include "analysis/latency/pairs.h"

#include <xxhash.h>

#include "chunk/merge.h"
#include "scan/sample_gaps.h"
#include "scan/values.h"

enum holder {
	HELD_CARRIED,
	HELD_CURRENT,
	HELD_NOWHERE, /* it is closed */
};

struct opening {
	uint64_t key[MOST_KEY_PARTS];
	/* Not part of the key. */
	int64_t clock_offset;
	uint32_t sample;
	uint8_t holder;
	uint8_t rule;
	bool is_firm;
};

struct matcher {
	struct pairs *pairs;
	struct coverage *coverage;
	bool streams;
	struct spool held; /* until all losses are known, unless the source streams */
	struct sample_gaps gaps;
	ROW_SET(struct opening) openings;
	struct chunk *carried;
	struct chunk *spare;

	const struct selected *selected;
	ARRAY(uint8_t) rules; /* by event: a bit for each that it meets */
	/* By holder and sample: its row in the next carried chunk, plus one. */
	ARRAY(uint32_t) rows[2];
};

static const struct chunk *chunk_at(const struct matcher *matcher, enum holder holder)
{
	return holder == HELD_CARRIED ? matcher->carried : matcher->selected->chunk;
}

static const struct chunk_value *require(struct pair_end at, const char *field,
					 struct hc_error *error)
{
	const struct chunk_value *value = values_find(at.chunk, at.sample->values, field);

	if (!value)
		error_set(error, ENOENT,
			  "%s has no field '%s'; where the two events name it differently, write "
			  "--key FROM_FIELD=TO_FIELD",
			  chunk_event_name(at.chunk, at.sample->event), field);
	return value;
}

/* Each CPU has an idle task of its own, and all have the id 0. */
static uint64_t own_part(struct pair_end at, const char *part)
{
	int64_t tid = at.chunk->threads.items[at.sample->thread].tid;

	if (strcmp(part, PART_CPU) == 0)
		return (uint64_t)at.sample->cpu;
	return (uint64_t)(tid ? tid : INT64_MIN + 1 + at.sample->cpu);
}

static int read_key(struct pair_end at, const struct pair_rule *rule, uint64_t *key,
		    struct hc_error *error)
{
	for (size_t part = 0; part < MOST_KEY_PARTS && rule->key[part]; part++) {
		if (!key_part_is_field(rule->key[part])) {
			key[part] = own_part(at, rule->key[part]);
			continue;
		}

		const struct chunk_value *value = require(at, rule->key[part], error);

		if (!value)
			return -1;
		key[part] =
			value_kind(at.chunk, value) < CHUNK_FIELD_TEXT
				? value->number
				: XXH3_64bits(chunk_text(at.chunk, value->text),
					      string_pool_length(&at.chunk->strings, value->text));
	}
	return 0;
}

/* A wake-up happens in the waker, but the wait is that of the task in its field "pid". */
static uint32_t thread_of(struct pair_end from, const struct pair_rule *rule)
{
	const struct chunk_value *value =
		key_part_is_field(rule->key[0])
			? values_find(from.chunk, from.sample->values, rule->key[0])
			: NULL;

	return value && value->thread ? value->thread : from.sample->thread;
}

static int end(struct matcher *matcher, const struct opening *opening, struct pair_end to,
	       struct hc_error *error)
{
	const struct chunk *chunk = chunk_at(matcher, opening->holder);
	struct pair pair = { .from = { chunk, &chunk->samples.items[opening->sample] }, .to = to };
	int64_t since = pair.from.sample->time;
	int64_t until = to.sample->time;

	pair.thread = thread_of(pair.from, &matcher->pairs->pairing->rules[opening->rule]);
	/* The wall clock may have been stepped in between. */
	pair.length_ns = (int64_t)((uint64_t)until - (uint64_t)to.chunk->clock_offset -
				   ((uint64_t)since - (uint64_t)opening->clock_offset));
	if (!sample_gaps_touch(&matcher->gaps, since, until) && pair.length_ns >= 0)
		return matcher->pairs->visit(&pair, matcher->pairs->context, error);
	return coverage_add_loss(matcher->coverage, LOSS_DISCARDED_PAIRS, 1, MIN(since, until),
				 until)
		       ? 0
		       : error_memory(error);
}

static int apply(struct matcher *matcher, uint8_t index, uint32_t row, struct hc_error *error)
{
	struct pairs *pairs = matcher->pairs;
	const struct pair_rule *rule = &pairs->pairing->rules[index];
	const struct chunk *chunk = matcher->selected->chunk;
	struct pair_end at = { chunk, &chunk->samples.items[row] };
	const struct chunk_value *decider = rule->decide ? require(at, rule->decider, error) : NULL;
	enum pair_action action = decider ? rule->decide(chunk, decider) : rule->action;
	struct opening fresh = { .holder = HELD_NOWHERE };

	if ((rule->decide && !decider) || read_key(at, rule, fresh.key, error) < 0)
		return -1;
	if (action == PAIR_IGNORE || (pairs->pairing->skips_idle && fresh.key[0] == 0))
		return 0;
	*(action == PAIR_END ? &pairs->saw_end : &pairs->saw_beginning) = true;

	uint32_t number = row_set_intern(&matcher->openings.set, &fresh);

	if (number == ROW_NONE)
		return error_memory(error);

	struct opening *opening = &matcher->openings.items[number];
	struct opening earlier = *opening;

	if (action == PAIR_BEGIN_GENTLY && earlier.holder != HELD_NOWHERE && earlier.is_firm)
		return 0;
	opening->holder = HELD_NOWHERE;
	if (action == PAIR_END)
		return earlier.holder == HELD_NOWHERE ? 0 : end(matcher, &earlier, at, error);
	/* Another rule's may have been no beginning at all, like the wake-up of a running task. */
	pairs->unfinished += earlier.holder != HELD_NOWHERE && earlier.rule == index;
	if (action != PAIR_CANCEL && matcher->selected->threads[thread_of(at, rule)] &&
	    selected_has_stack(matcher->selected, chunk->samples.items[row].stack)) {
		opening->clock_offset = chunk->clock_offset;
		opening->sample = row;
		opening->holder = HELD_CURRENT;
		opening->rule = index;
		opening->is_firm = action == PAIR_BEGIN_FIRMLY;
	}
	return 0;
}

static bool is_open(UNUSED const struct chunk *chunk, uint32_t row, const void *rows)
{
	return ((const uint32_t *)rows)[row];
}

/* Returns how many are open, or -1. */
static int64_t mark_open(struct matcher *matcher)
{
	int64_t count = 0;

	for (enum holder holder = 0; holder < HELD_NOWHERE; holder++)
		if (!array_fill(&matcher->rows[holder], chunk_at(matcher, holder)->samples.count,
				0))
			return -1;
	array_for_each(opening, &matcher->openings)
		if (opening->holder != HELD_NOWHERE) {
			matcher->rows[opening->holder].items[opening->sample] = true;
			count++;
		}
	return count;
}

/* Copies the samples that are open, oldest first, but for those past the limit. */
static bool copy_open(struct matcher *matcher, int64_t count)
{
	int64_t next = MIN(MOST_OPEN_PAIRS - count, 0);
	bool whole = true;

	chunk_clear(matcher->spare);
	for (enum holder holder = 0; holder < HELD_NOWHERE; holder++) {
		const struct chunk *chunk = chunk_at(matcher, holder);
		uint32_t *rows = matcher->rows[holder].items;

		for (uint32_t row = 0; row < chunk->samples.count; row++) {
			int64_t time = chunk->samples.items[row].time;

			if (!rows[row])
				continue;
			rows[row] = ++next > 0 ? (uint32_t)next : 0;
			if (!rows[row])
				whole &= coverage_add_loss(matcher->coverage, LOSS_EVICTED_PAIRS, 1,
							   time, time);
		}
		chunk_merge_samples(matcher->spare, chunk, is_open, rows);
	}
	return whole && !matcher->spare->failed;
}

static bool carry_over(struct matcher *matcher)
{
	int64_t count = mark_open(matcher);
	struct chunk *old = matcher->carried;
	uint32_t kept = 0;

	if (count < 0 || !copy_open(matcher, count))
		return false;
	array_for_each(opening, &matcher->openings) {
		uint32_t row = opening->holder == HELD_NOWHERE
				       ? 0
				       : matcher->rows[opening->holder].items[opening->sample];

		opening->holder = HELD_CARRIED;
		opening->sample = row - 1;
		if (row)
			matcher->openings.items[kept++] = *opening;
	}
	/* The rows stay where they are, and are indexed anew at the next lookup. */
	row_set_clear(&matcher->openings.set);
	matcher->openings.count = kept;
	matcher->carried = matcher->spare;
	matcher->spare = old;
	return true;
}

static bool match_events(struct matcher *matcher, const struct chunk *chunk)
{
	const struct pair_rule *rules = matcher->pairs->pairing->rules;

	if (!array_fill(&matcher->rules, chunk->events.count, 0))
		return false;
	for (uint32_t row = 0; row < chunk->events.count; row++)
		for (unsigned index = 0; rules[index].events; index++)
			matcher->rules.items[row] |=
				pair_rule_has_event(&rules[index], chunk_event_name(chunk, row))
				<< index;
	return true;
}

static int match_chunk(const struct selected *selected, void *context, struct hc_error *error)
{
	struct matcher *matcher = context;
	const struct chunk *chunk = selected->chunk;

	matcher->selected = selected;
	if (!match_events(matcher, chunk))
		return error_memory(error);
	for (uint32_t row = selected->first_sample; row < selected->end_sample; row++)
		for (unsigned rules = matcher->rules.items[chunk->samples.items[row].event]; rules;
		     rules &= rules - 1)
			if (apply(matcher, (uint8_t)__builtin_ctz(rules), row, error) < 0)
				return -1;
	if (!carry_over(matcher))
		return error_memory(error);
	return matcher->pairs->pause ? matcher->pairs->pause(matcher->pairs->context, error) : 0;
}

/* The kernel tells of a loss only when that ring has room again, which may be many chunks later. */
static int add_chunk(const struct selected *selected, void *state, struct hc_error *error)
{
	struct matcher *matcher = state;

	if (!sample_gaps_add_losses(&matcher->gaps, selected->chunk) ||
	    !match_events(matcher, selected->chunk))
		return error_memory(error);
	if (matcher->streams)
		return match_chunk(selected, matcher, error);
	for (uint32_t row = 0; row < selected->chunk->events.count; row++)
		if (matcher->rules.items[row] && selected->first_sample < selected->end_sample)
			return spool_add(&matcher->held, selected, error);
	return 0;
}

static void matcher_free(void *state)
{
	struct matcher *matcher = state;

	spool_free(&matcher->held);
	sample_gaps_free(&matcher->gaps);
	row_set_free(&matcher->openings.set);
	chunk_free(matcher->carried);
	chunk_free(matcher->spare);
	array_free(&matcher->rules);
	array_free(&matcher->rows[HELD_CARRIED]);
	array_free(&matcher->rows[HELD_CURRENT]);
}

static int want(struct scan_entry *entry, const struct source *source, struct hc_error *error)
{
	struct matcher *matcher = entry->state;

	entry->want.tables = TABLES_SAMPLES;
	entry->coverage->basis = (struct coverage_basis){ USES_SAMPLES, .needs_each = true };
	matcher->openings.set = row_set_keyed(struct opening, clock_offset);
	matcher->carried = chunk_new();
	matcher->spare = chunk_new();
	return matcher->carried && matcher->spare && sample_gaps_add_gaps(&matcher->gaps, source)
		       ? 0
		       : error_memory(error);
}

static int finish(void *state, struct hc_error *error)
{
	struct matcher *matcher = state;
	int result = spool_visit_all(&matcher->held, match_chunk, matcher, error);

	matcher->pairs->unfinished += matcher->openings.count;
	coverage_sort(matcher->coverage);
	return result;
}

void pairs_scan(struct scan *scan, struct pairs *pairs, const struct selection *selection,
		struct coverage *coverage)
{
	static const struct analysis analysis = { sizeof(struct matcher), want, add_chunk,
						  .finish = finish, .free = matcher_free };

	scan_add(scan, &analysis, selection, coverage,
		 &(struct matcher){ pairs, coverage, .streams = scan->source->streams });
}
