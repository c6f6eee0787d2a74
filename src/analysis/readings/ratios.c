#include "analysis/readings/ratios.h"

#include <math.h>
#include <stdio.h>

static const struct recipe {
	const char *name;
	bool is_share;
	const char *dividend;
	const char *divisors[2]; /* perf has two names for some */
} recipes[] = {
	{ "ipc", false, "instructions", { "cycles", "cpu-cycles" } },
	{ "cache-miss-ratio", true, "cache-misses", { "cache-references" } },
	{ "llc-miss-ratio", true, "LLC-load-misses", { "LLC-loads" } },
	{ "branch-miss-ratio", true, "branch-misses", { "branches", "branch-instructions" } },
};

/* The modifiers, like ":u", if the column counts this event; else NULL. */
static const char *modifiers_of(const struct tally_column *column, const char *event)
{
	size_t length = strcspn(column->name, ":");

	return event && strlen(event) == length && strncmp(column->name, event, length) == 0
		       ? column->name + length
		       : NULL;
}

static size_t find_divisor(const struct tally *tally, const struct recipe *recipe,
			   const char *modifiers)
{
	for (size_t column = 0; column < tally->columns.count; column++)
		for (size_t index = 0; index < LENGTH(recipe->divisors); index++) {
			const char *own = modifiers_of(&tally->columns.items[column],
						       recipe->divisors[index]);

			if (own && strcmp(own, modifiers) == 0)
				return column;
		}
	return SIZE_MAX;
}

size_t ratios_find(const struct tally *tally, struct ratio ratios[MOST_RATIOS])
{
	size_t count = 0;

	for (const struct recipe *recipe = recipes; recipe < recipes + LENGTH(recipes); recipe++)
		for (size_t column = 0; column < tally->columns.count; column++) {
			const char *modifiers =
				modifiers_of(&tally->columns.items[column], recipe->dividend);
			size_t divisor =
				modifiers ? find_divisor(tally, recipe, modifiers) : SIZE_MAX;

			if (divisor == SIZE_MAX || count == MOST_RATIOS)
				continue;
			ratios[count] = (struct ratio){ "", recipe->is_share, column, divisor };
			snprintf(ratios[count++].name, sizeof(ratios->name), "%s%s", recipe->name,
				 modifiers);
		}
	return count;
}

static double divide(bool known, uint64_t dividend, uint64_t divisor)
{
	return known && divisor ? (double)dividend / (double)divisor : NAN;
}

struct ratio_value ratio_at(const struct tally *tally, size_t node, const struct ratio *ratio)
{
	const struct tally_value *over = tally_at(tally, node, ratio->dividend);
	const struct tally_value *under = tally_at(tally, node, ratio->divisor);

	return (struct ratio_value){
		.self = divide(over->has_self && under->has_self, over->self, under->self),
		.total = divide(over->has_total && under->has_total, over->total, under->total),
		.watched = over->watched && under->watched,
		.scaled = over->scaled || under->scaled,
		.partial = over->partial || under->partial,
	};
}
