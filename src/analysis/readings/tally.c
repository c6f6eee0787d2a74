#include "analysis/readings/tally.h"

void tally_free(struct tally *tally)
{
	coverage_free(&tally->coverage);
	array_free(&tally->columns);
	array_free(&tally->nodes);
	array_free(&tally->values);
	string_pool_free(&tally->strings);
}

const struct tally_value *tally_find(const struct tally *tally, size_t node, const char *name)
{
	static const struct tally_value none;

	for (size_t column = 0; column < tally->columns.count; column++)
		if (strcmp(tally->columns.items[column].name, name) == 0)
			return tally_at(tally, node, column);
	return &none;
}
