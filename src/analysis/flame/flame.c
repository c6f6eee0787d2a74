#include "analysis/flame/flame.h"

uint32_t flame_main_event(const struct flame *flame)
{
	uint32_t chosen = 0;
	uint64_t most = 0;

	for (uint32_t i = 0; i < flame->events.count; i++)
		if (flame->events.items[i].samples > most && !flame_is_off_cpu(flame, i)) {
			most = flame->events.items[i].samples;
			chosen = i;
		}
	return chosen;
}

void flame_free(struct flame *flame)
{
	for (size_t i = 0; i < flame->side_count; i++) {
		coverage_free(&flame->sides[i].coverage);
		string_pool_free(&flame->sides[i].hosts);
		array_free(&flame->sides[i].cells);
	}
	row_set_free(&flame->events.set);
	row_set_free(&flame->cgroups.set);
	row_set_free(&flame->frames.set);
	row_set_free(&flame->nodes.set);
	array_free(&flame->folded);
	string_pool_free(&flame->strings);
}
