/* Reading a profile. profile_scan.c makes one. */
#include "analysis/profile/profile.h"

int64_t profile_place_value(const struct profile *profile, uint32_t place, size_t key)
{
	return ((const int64_t *)row_set_at(&profile->places, place))[key];
}

int64_t profile_value(const struct profile *profile, const struct profile_row *row, size_t key)
{
	const struct profile_context *context = profile_context_of(profile, row);

	switch (profile->keys.items[key]->level) {
	case KEY_OF_THREAD:
		return ((const int64_t *)row_set_at(&profile->whos, context->who))[key];
	case KEY_OF_FRAME:
		return profile_place_value(profile, row->site, key);
	case KEY_OF_EVENT:
		return profile->events.items[context->event].name;
	case KEY_OF_CPU:
		return context->cpu;
	case KEY_OF_TIME:
		return context->time;
	case KEY_OF_FIELD:
		return ((const int64_t *)row_set_at(&profile->fields, context->fields))[key];
	}
	return NO_VALUE;
}

const char *profile_text(const struct profile *profile, int64_t value)
{
	return value == NO_VALUE ? NULL : string_pool_get(&profile->strings, (uint32_t)value);
}

struct reader profile_stack(const struct profile *profile, const struct profile_row *row)
{
	return reader_make(string_pool_get(&profile->stacks, row->site),
			   string_pool_length(&profile->stacks, row->site));
}

uint32_t profile_main_event(const struct profile *profile)
{
	uint32_t chosen = 0;
	uint64_t most = 0;

	for (uint32_t i = 0; i < profile->events.count; i++) {
		const struct profile_event *event = &profile->events.items[i];

		if (event->total.samples > most &&
		    strcmp(profile_text(profile, event->name), OFF_CPU_EVENT) != 0) {
			most = event->total.samples;
			chosen = i;
		}
	}
	return chosen;
}

static int compare_rows(const void *left, const void *right, void *profile)
{
	const struct profile_row *a = left;
	const struct profile_row *b = right;
	const struct profile_context *a_context = profile_context_of(profile, a);
	const struct profile_context *b_context = profile_context_of(profile, b);

	if (a_context->event != b_context->event)
		return COMPARE(a_context->event, b_context->event);
	if (a_context->time != b_context->time)
		return COMPARE(a_context->time, b_context->time);
	if (a->sum != b->sum)
		return COMPARE(b->sum, a->sum);
	if (a->children.period != b->children.period)
		return COMPARE(b->children.period, a->children.period);
	if (a->self.period != b->self.period)
		return COMPARE(b->self.period, a->self.period);
	return a->context != b->context ? COMPARE(a->context, b->context)
					: COMPARE(a->site, b->site);
}

void profile_sort(struct profile *profile)
{
	if (profile->rows.count)
		qsort_r(profile->rows.items, profile->rows.count, sizeof(struct profile_row),
			compare_rows, profile);
}

void profile_free(struct profile *profile)
{
	coverage_free(&profile->coverage);
	quality_free(&profile->quality);
	row_set_free(&profile->events.set);
	row_set_free(&profile->rows.set);
	string_pool_free(&profile->strings);
	row_set_free(&profile->contexts.set);
	row_set_free(&profile->whos);
	row_set_free(&profile->places);
	row_set_free(&profile->fields);
	string_pool_free(&profile->stacks);
}
