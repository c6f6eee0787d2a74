#include "analysis/diff/comparison.h"

#include <math.h>

#include "base/clock.h"

/* The two profiles number their strings apart, so rows are matched by their values spelt out. */
struct joiner {
	struct comparison *comparison;
	struct string_pool events; /* each string's number, less one, is an index */
	struct string_pool rows;
	struct buffer spelling;
};

static void spell_text(struct buffer *spelling, const char *text)
{
	buffer_put_varint(spelling, text ? strlen(text) + 1 : 0);
	if (text)
		buffer_put(spelling, text, strlen(text));
}

/* The index of what was just spelt, or ROW_NONE. */
static uint32_t take_spelling(struct joiner *joiner, struct string_pool *pool)
{
	struct buffer *spelling = &joiner->spelling;
	uint32_t number = spelling->failed
				  ? ROW_NONE
				  : string_pool_intern(pool, spelling->data, spelling->size);

	buffer_clear(spelling);
	return number == ROW_NONE ? ROW_NONE : number - 1;
}

static void set_side(struct difference *difference, const struct comparison *comparison,
		     const struct profile *profile, struct weight weight)
{
	double rate = (double)weight.period * SECOND / (double)profile->coverage.recorded_ns;

	if (profile == &comparison->subject) {
		difference->after = weight;
		difference->rate_after = rate;
	} else {
		difference->before = weight;
		difference->rate_before = rate;
	}
}

static bool join_row(struct joiner *joiner, struct difference added)
{
	struct comparison *comparison = joiner->comparison;
	const struct profile *profile = added.profile;

	buffer_put_u32(&joiner->spelling, added.event);
	for (size_t key = 0; key < profile->keys.count; key++) {
		int64_t value = profile_value(profile, added.row, key);

		if (profile->keys.items[key]->type == KEY_NUMBER)
			buffer_put_u64(&joiner->spelling, (uint64_t)value);
		else
			spell_text(&joiner->spelling, profile_text(profile, value));
	}

	uint32_t index = take_spelling(joiner, &joiner->rows);

	if (index == ROW_NONE ||
	    (index == comparison->rows.count && !array_append(&comparison->rows, added)))
		return false;
	set_side(&comparison->rows.items[index], comparison, profile,
		 profile->mode == PROFILE_CHILDREN ? added.row->children : added.row->self);
	return true;
}

static bool join_event(struct joiner *joiner, const struct profile *profile, uint32_t event)
{
	struct comparison *comparison = joiner->comparison;
	struct difference added = { .profile = profile, .kind = &profile->events.items[event] };

	spell_text(&joiner->spelling, profile_text(profile, added.kind->name));
	added.event = take_spelling(joiner, &joiner->events);
	if (added.event == ROW_NONE ||
	    (added.event == comparison->events.count && !array_append(&comparison->events, added)))
		return false;
	set_side(&comparison->events.items[added.event], comparison, profile, added.kind->total);
	array_for_each(row, &profile->rows) {
		added.row = row;
		if (profile_context_of(profile, row)->event == event && !join_row(joiner, added))
			return false;
	}
	return true;
}

static bool join(struct joiner *joiner, const struct profile *profile)
{
	for (uint32_t event = 0; event < profile->events.count; event++)
		if (!join_event(joiner, profile, event))
			return false;
	return true;
}

static void joiner_free(struct joiner *joiner)
{
	string_pool_free(&joiner->events);
	string_pool_free(&joiner->rows);
	buffer_free(&joiner->spelling);
}

static int compare_changes(const void *left, const void *right)
{
	const struct difference *a = left;
	const struct difference *b = right;
	int by_change = COMPARE(fabs(difference_change(b)), fabs(difference_change(a)));

	if (a->event != b->event)
		return COMPARE(a->event, b->event);
	return by_change ? by_change : COMPARE(b->rate_after, a->rate_after);
}

void comparison_scan(struct scan *scan, struct comparison *comparison,
		     const struct selection *selection, struct scan *baseline_scan,
		     const struct selection *baseline)
{
	struct profile empty = { comparison->subject.keys, .mode = comparison->subject.mode };

	comparison_free(comparison);
	comparison->subject = comparison->baseline = empty;
	profile_scan(scan, &comparison->subject, selection);
	profile_scan(baseline_scan, &comparison->baseline, baseline);
}

int comparison_join(struct comparison *comparison, struct hc_error *error)
{
	CLEANUP(joiner_free) struct joiner joiner = { .comparison = comparison };

	if (!join(&joiner, &comparison->subject) || !join(&joiner, &comparison->baseline))
		return error_memory(error);
	array_sort(&comparison->rows, compare_changes);
	return 0;
}

void comparison_free(struct comparison *comparison)
{
	profile_free(&comparison->subject);
	profile_free(&comparison->baseline);
	array_free(&comparison->events);
	array_free(&comparison->rows);
}
