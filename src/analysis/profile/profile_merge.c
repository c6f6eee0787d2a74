#include "analysis/profile/profile_merge.h"

#include "scan/interner.h"

enum {
	WEIGHT_CLASSES = 256 /* four an octave */
};

struct merger {
	struct profile *into;
	const struct profile *from;
	struct interner names; /* its scratch holds a stack */
};

/* A row of `from`, which has the values of the keys of one level, as a row of `into`. */
static uint32_t move_values(struct merger *merger, enum key_level level, const struct row_set *from,
			    uint32_t row, struct row_set *into)
{
	const struct keys *keys = &merger->from->keys;
	int64_t values[MOST_KEYS];

	if (!from->count)
		return 0;
	memcpy(values, row_set_at(from, row), from->row_size);
	for (size_t i = 0; i < keys->count; i++)
		if (keys->items[i]->level == level && !keys->items[i]->number &&
		    values[i] != NO_VALUE)
			values[i] = intern_copy(&merger->names, &merger->from->strings,
						(uint32_t)values[i]);
	return intern_row(&merger->names, into, values);
}

static uint32_t move_place(struct merger *merger, uint32_t place)
{
	return move_values(merger, KEY_OF_FRAME, &merger->from->places, place,
			   &merger->into->places);
}

static uint32_t add_stack(struct merger *merger)
{
	merger->names.failed |= merger->names.scratch.failed;
	return interner_check(&merger->names,
			      string_pool_intern(&merger->into->stacks, merger->names.scratch.data,
						 merger->names.scratch.size));
}

static uint32_t move_site(struct merger *merger, const struct profile_row *row)
{
	if (merger->from->mode != PROFILE_STACKS)
		return move_place(merger, row->site);
	buffer_clear(&merger->names.scratch);
	for (struct reader stack = profile_stack(merger->from, row); stack.left;)
		buffer_put_varint(&merger->names.scratch,
				  move_place(merger, (uint32_t)reader_varint(&stack)));
	return add_stack(merger);
}

static uint32_t move_event(struct merger *merger, const struct profile_event *event)
{
	struct profile_event key = { intern_copy(&merger->names, &merger->from->strings,
						 event->name),
				     event->flags, .base_period = event->base_period };

	return intern_row(&merger->names, &merger->into->events.set, &key);
}

static uint32_t move_context(struct merger *merger, struct profile_context context)
{
	const struct profile *from = merger->from;
	struct profile *into = merger->into;

	context.event = move_event(merger, &from->events.items[context.event]);
	context.who = move_values(merger, KEY_OF_THREAD, &from->whos, context.who, &into->whos);
	context.fields =
		move_values(merger, KEY_OF_FIELD, &from->fields, context.fields, &into->fields);
	return intern_row(&merger->names, &into->contexts.set, &context);
}

static void add_row(struct merger *merger, uint32_t context, uint32_t site,
		    const struct profile_row *row)
{
	struct profile_row *sum = row_set_get(
		&merger->into->rows.set, &(struct profile_row){ .context = context, .site = site });

	merger->names.failed |= !sum;
	if (!sum)
		return;
	weight_add(&sum->self, row->self);
	weight_add(&sum->children, row->children);
	sum_add(&sum->sum, row->sum);
}

bool profile_merge(struct profile *profile, const struct profile *later)
{
	struct merger merger = { profile, later, { .strings = &profile->strings } };

	array_for_each(event, &later->events) {
		uint32_t number = move_event(&merger, event);

		if (merger.names.failed)
			return false;

		struct profile_event *sum = &profile->events.items[number];

		sum->base_period = MIN(sum->base_period, event->base_period);
		sum->has_sum |= event->has_sum;
		weight_add(&sum->truncated, event->truncated);
	}
	array_for_each(row, &later->rows)
		add_row(&merger, move_context(&merger, *profile_context_of(later, row)),
			move_site(&merger, row), row);
	buffer_free(&merger.names.scratch);
	return !merger.names.failed && quality_merge(&profile->quality, &later->quality);
}

/* By its share of its event, as periods of different events do not compare. 0 is heaviest. */
static unsigned class_of(const struct profile *profile, const double *totals,
			 const struct profile_row *row)
{
	double total = totals[profile_context_of(profile, row)->event];
	uint64_t rarity = (uint64_t)MIN(4 * total / ((double)row->self.period + 1), 0x1p62) | 1;
	unsigned octave = 61 - (unsigned)__builtin_clzll(MAX(rarity, 4));

	return 4 * octave + (rarity >> octave & 3);
}

/* The first class for which there is no room among the rows that stay whole. */
static unsigned first_light_class(const struct profile *profile, double *totals)
{
	uint32_t counts[WEIGHT_CLASSES] = { 0 };
	unsigned rank = 0;

	array_for_each(row, &profile->rows)
		totals[profile_context_of(profile, row)->event] += (double)row->self.period + 1;
	array_for_each(row, &profile->rows)
		counts[class_of(profile, totals, row)]++;
	for (uint32_t room = profile->most_rows / 4; rank < WEIGHT_CLASSES && counts[rank] <= room;
	     rank++)
		room -= counts[rank];
	return rank;
}

bool profile_fold(struct profile *profile, uint32_t rare)
{
	AUTO_FREE double *totals = calloc(profile->events.count, sizeof(*totals));
	struct profile old = *profile;
	struct merger merger = { .into = profile };

	if (!totals)
		return false;

	unsigned first_light = first_light_class(&old, totals);

	profile->rows.set = row_set_make(old.rows.set.row_size, old.rows.set.key_size);
	profile->stacks = (struct string_pool){ 0 };
	array_for_each(row, &old.rows) {
		struct reader stack = profile_stack(&old, row);

		buffer_clear(&merger.names.scratch);
		if (class_of(&old, totals, row) < first_light) {
			buffer_put(&merger.names.scratch, stack.next, stack.left);
		} else {
			uint64_t leaf = stack.left ? reader_varint(&stack) : rare;

			if (leaf != rare && profile->rows.count < profile->most_rows / 2)
				buffer_put_varint(&merger.names.scratch, leaf);
			buffer_put_varint(&merger.names.scratch, rare);
		}
		add_row(&merger, row->context, add_stack(&merger), row);
	}
	row_set_free(&old.rows.set);
	string_pool_free(&old.stacks);
	buffer_free(&merger.names.scratch);
	return !merger.names.failed;
}

uint64_t profile_count_folded(const struct profile *profile, uint32_t rare)
{
	uint64_t count = 0;

	array_for_each(row, &profile->rows)
		for (struct reader stack = profile_stack(profile, row); stack.left;)
			count += reader_varint(&stack) == rare ? row->self.samples : 0;
	return count;
}
