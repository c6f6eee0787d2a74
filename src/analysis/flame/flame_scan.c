#include "analysis/flame/flame_scan.h"

#include <stdio.h>

#include "analysis/flame/flame_fold.h"
#include "analysis/flame/flame_merge.h"
#include "analysis/flame/flame_samples.h"
#include "analysis/flame/flame_shape.h"
#include "scan/loss_effect.h"
#include "scan/waits/off_cpu.h"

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
	put_patterns(&others, "process", selection, SELECTOR_PROCESS);
	put_patterns(&others, "comm", selection, SELECTOR_COMM);
	put_patterns(&others, "symbol", selection, SELECTOR_SYMBOL);
	put_ids(&others, "pid", &selection->pids);
	put_ids(&others, "tid", &selection->tids);
	return keep_words(flame, &cgroups, &flame->cgroup_filter) &&
	       keep_words(flame, &others, &flame->other_filter);
}

/* The oldest sums are the coarsest. In a shorter step, one would stand as a spike. */
static void lay_steps(struct flame_adder *adder)
{
	flame_lay_steps(adder->side, adder->keys.step_ns,
			source_step_at(adder->source, adder->side->coverage.recorded_since));
}

static bool begin_tree(struct flame *flame, const struct selection *selection)
{
	if (!flame->limits.nodes)
		flame->limits = (struct flame_limits){ FLAME_MOST_NODES, FLAME_MOST_CELLS };
	flame->events.set = row_set_make(sizeof(struct flame_event), sizeof(uint32_t));
	flame->cgroups.set = row_set_of(struct flame_cgroup);
	flame->frames.set = row_set_of(struct flame_frame);
	flame->nodes.set = row_set_of(struct flame_node);
	return flame_add_label(flame, ROW_NONE, "all") != ROW_NONE &&
	       describe_filters(flame, selection);
}

static int want(struct scan_entry *entry, const struct source *source, struct hc_error *error)
{
	struct flame_adder *adder = entry->state;

	if (!begin_tree(adder->flame, &entry->selection))
		return error_memory(error);
	if (flame_adder_choose_keys(&adder->keys, source, entry->coverage, error) < 0)
		return -1;
	adder->grows = source->streams || !entry->coverage->recorded_ns;
	adder->units = keys_steps(&adder->keys, entry->selection.since);
	if (adder->grows)
		flame_lay_endless_steps(
			adder->side, adder->keys.step_ns,
			step_at_time(adder->units, adder->keys.even_from - DAY).since);
	else
		lay_steps(adder);
	entry->want.tables = TABLES_SAMPLES;
	entry->want.keys = &adder->keys;
	entry->want.steps = adder->units;
	entry->coverage->basis.uses = loss_uses_of(NULL, false, &entry->selection);
	return 0;
}

static int merge(void *state, void *later_state, struct hc_error *error)
{
	struct flame_adder *adder = state;
	struct flame_adder *later = later_state;

	return flame_adder_flush(adder) && flame_adder_flush(later) &&
			       flame_merge(adder->flame, 0, later->flame) &&
			       flame_fold(adder->flame)
		       ? 0
		       : error_memory(error);
}

/* By period, since a wait is cut into any number of samples. */
static double share_of(struct weight part, struct weight whole)
{
	return whole.period ? (double)part.period / (double)whole.period
			    : (double)part.samples / (double)MAX(whole.samples, 1);
}

static int complete(struct flame *flame, struct hc_error *error)
{
	if (!flame_fold(flame) || !flame_count_rare(flame) || !flame_order_nodes(flame))
		return error_memory(error);
	for (size_t side = 0; side < flame->side_count; side++) {
		flame_order_cells(&flame->sides[side]);
		array_for_each(event, &flame->events) {
			event->samples += event->weights[side].samples;
			event->truncated[side] =
				share_of(event->truncated_weights[side], event->weights[side]);
		}
	}
	return 0;
}

static int finish(void *state, struct hc_error *error)
{
	struct flame_adder *adder = state;

	if (!flame_adder_flush(adder) || !flame_add_hosts(adder->side, &adder->source->hosts))
		return error_memory(error);
	if (adder->grows)
		lay_steps(adder);
	if (adder->is_side)
		return flame_fold(adder->flame) ? 0 : error_memory(error);
	return complete(adder->flame, error);
}

static void add_to_scan(struct scan *scan, struct flame *flame, struct selection selection,
			bool is_side)
{
	static const struct analysis analysis = {
		sizeof(struct flame_adder), want, flame_adder_add, merge, finish, flame_adder_free
	};
	struct flame_adder adder = {
		.flame = flame,
		.side = &flame->sides[flame->side_count++],
		.source = scan->source,
		.is_side = is_side,
		.names.strings = &flame->strings,
		.recent.set = row_set_keyed(struct flame_cell, weight),
		.shared_stacks.set = row_set_keyed(struct stack_end, node),
	};

	source_widen(scan->source, &selection.since, &selection.until);
	selection.off_cpu_on_request = false;
	off_cpu_scan(scan, scan_add(scan, &analysis, &selection, &adder.side->coverage, &adder),
		     OFF_CPU_ALL, (struct steps){ 0 });
}

void flame_scan(struct scan *scan, struct flame *flame, const struct selection *selection)
{
	add_to_scan(scan, flame, *selection, false);
}

void flame_scan_side(struct scan *scan, struct flame *flame, const struct selection *selection)
{
	add_to_scan(scan, flame, *selection, true);
}

int flame_compare(struct flame *flame, struct flame *baseline, struct hc_error *error)
{
	return flame_merge(flame, FLAME_BASELINE, baseline) ? complete(flame, error)
							    : error_memory(error);
}
