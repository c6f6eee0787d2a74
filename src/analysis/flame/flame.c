#include <stdio.h>

#include "analysis/flame/flame_fold.h"
#include "analysis/flame/flame_samples.h"
#include "analysis/flame/flame_shape.h"

static void put_choice(struct buffer *words, const char *selector, size_t index, const char *name)
{
	if (index)
		buffer_printf(words, " or %s", name);
	else
		buffer_printf(words, "%s%s %s", words->size ? ", " : "", selector, name);
}

static void put_patterns(struct buffer *words, const char *name, const struct selection *selection,
			 enum selector selector)
{
	const struct patterns *patterns = selection_patterns(selection, selector);

	for (size_t i = 0; i < patterns->count; i++)
		if (!selection->implied[selector][i])
			put_choice(words, name, i, patterns->items[i]);
}

static void put_ids(struct buffer *words, const char *selector, const struct ids *ids)
{
	for (size_t i = 0; i < ids->count; i++) {
		char number[16];

		snprintf(number, sizeof(number), "%d", ids->items[i]);
		put_choice(words, selector, i, number);
	}
}

static bool keep_words(struct flame *flame, const struct buffer *words, uint32_t *string)
{
	*string = words->size ? string_pool_intern(&flame->strings, words->data, words->size)
			      : ROW_NONE;
	return !words->failed && (!words->size || *string != ROW_NONE);
}

static bool describe_filters(struct flame *flame, const struct selection *selection)
{
	AUTO_BUFFER struct buffer cgroups = { 0 };
	AUTO_BUFFER struct buffer others = { 0 };

	if (selection->subtree && strcmp(selection->subtree, "/") != 0)
		put_choice(&cgroups, "cgroup", 0,
			   *selection->subtree ? selection->subtree : "[unknown]");
	put_patterns(&cgroups, "cgroup", selection, SELECTOR_CGROUP);
	put_patterns(&cgroups, "container", selection, SELECTOR_CONTAINER);
	put_patterns(&cgroups, "pod", selection, SELECTOR_POD);
	put_patterns(&cgroups, "unit", selection, SELECTOR_UNIT);
	if (selection->process)
		put_choice(&others, "process", 0, selection->process);
	put_patterns(&others, "comm", selection, SELECTOR_COMM);
	put_ids(&others, "pid", &selection->pids);
	put_ids(&others, "tid", &selection->tids);
	return keep_words(flame, &cgroups, &flame->cgroup_filter) &&
	       keep_words(flame, &others, &flame->other_filter);
}

int flame_build_comparison(struct flame *flame, struct source *source,
			   const struct selection *selection, struct source *baseline_source,
			   const struct selection *baseline, struct hc_error *error)
{
	if (!flame->limits.nodes)
		flame->limits = (struct flame_limits){ FLAME_MOST_NODES, FLAME_MOST_CELLS };
	flame->events.set = row_set_make(sizeof(struct flame_event), sizeof(uint32_t));
	flame->cgroups.set = row_set_make(sizeof(struct flame_cgroup), sizeof(struct flame_cgroup));
	flame->frames.set = row_set_make(sizeof(struct flame_frame), sizeof(struct flame_frame));
	flame->nodes.set = row_set_make(sizeof(struct flame_node), sizeof(struct flame_node));
	if (flame_add_label(flame, ROW_NONE, "all") == ROW_NONE ||
	    !describe_filters(flame, selection))
		return error_memory(error);
	if (flame_add_side(flame, source, *selection, error) < 0 ||
	    (baseline && flame_add_side(flame, baseline_source, *baseline, error) < 0))
		return -1;
	if (!flame_fold(flame) || !flame_count_rare(flame) || !flame_order_nodes(flame))
		return error_memory(error);
	for (size_t i = 0; i < flame->side_count; i++)
		flame_order_cells(&flame->sides[i]);
	return 0;
}

int flame_build(struct flame *flame, struct source *source, const struct selection *selection,
		struct hc_error *error)
{
	return flame_build_comparison(flame, source, selection, NULL, NULL, error);
}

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
