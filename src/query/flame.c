/* Turns a profile of whole stacks into a flame's tree and cells. */
#include <stdio.h>

#include "base/clock.h"
#include "query/flame_shape.h"
#include "query/off_cpu.h"

enum {
	HOST_KEY,
	CGROUP_KEY,
	CONTAINER_KEY,
	COMM_KEY,
	SYMBOL_KEY,
	BINARY_KEY,
	TIME_KEY,
	KIND_KEY,
};

struct stack_end {
	uint32_t thread;
	uint32_t site;
	/* Not part of the key. */
	uint32_t node;
};

/* Numbers of the profile, and what they are in the flame. */
struct copier {
	struct flame *flame;
	const struct profile *profile;
	uint32_t *events;
	uint32_t *frames; /* by place */
	ROW_SET(struct stack_end) ends;
	ARRAY(uint32_t) places; /* of the stack at hand */
	bool failed;
};

static int64_t kind_number(const struct chunk *chunk, uint32_t row)
{
	const struct chunk_frame *frame = &chunk->frames.items[row];
	const char *name = chunk_text(chunk, frame->symbol);

	if (!frame->binary && *name == '[')
		return strcmp(name, OFF_CPU_WAITING) == 0 || strcmp(name, OFF_CPU_THROTTLED) == 0
			       ? FLAME_RUNNABLE
			       : FLAME_LABEL;
	switch (chunk->binaries.items[frame->binary].kind) {
	case CHUNK_BINARY_KERNEL:
		return FLAME_KERNEL;
	case CHUNK_BINARY_ANONYMOUS:
		return FLAME_GENERATED;
	default:
		return FLAME_USER;
	}
}

static const char *no_text(const struct chunk *chunk UNUSED, uint32_t row UNUSED,
			   struct buffer *scratch UNUSED)
{
	return NULL;
}

/* A fleet lists its hosts, so they need not be kept apart, and it has no shorter steps. */
static void fit_to_sums(struct keys *keys, const struct source *source)
{
	static const struct key any_host = { "any-host", KEY_OF_THREAD, KEY_NAME, .text = no_text };

	keys->items[HOST_KEY] = &any_host;
	keys->step_ns = MAX(keys->step_ns, source->step_ns);
}

static int take_profile(struct profile *profile, struct source *source, struct selection selection,
			struct hc_error *error)
{
	static const struct key kind = { "kind", KEY_OF_FRAME, KEY_NUMBER, .number = kind_number };
	CLEANUP(coverage_free) struct coverage expected = { 0 };

	source_widen(source, &selection.since, &selection.until);
	if (!coverage_begin(&expected, source, selection.since, selection.until))
		return error_memory(error);
	if (keys_parse("host,cgroup,container,comm,symbol,binary,time:100ms", &profile->keys,
		       error) < 0)
		return -1;
	profile->keys.items[profile->keys.count++] = &kind;
	/* They are added up into the timeline's, which are even. */
	profile->keys.even_from = expected.recorded_ns ? expected.recorded_since : clock_wall();
	/* Live events have no length yet. */
	if (expected.recorded_ns)
		profile->keys.step_ns =
			flame_step_for(expected.recorded_until - expected.recorded_since);
	if (source->step_ns)
		fit_to_sums(&profile->keys, source);
	profile->mode = PROFILE_STACKS;
	profile->all_off_cpu = true;
	selection.off_cpu_on_request = false;
	return profile_build(profile, source, &selection, error);
}

static uint32_t checked(struct copier *copier, uint32_t number)
{
	copier->failed |= number == ROW_NONE;
	return number == ROW_NONE ? 0 : number;
}

static uint32_t add_text(struct copier *copier, const char *text)
{
	if (!text)
		return ROW_NONE;
	return checked(copier, string_pool_intern(&copier->flame->strings, text, strlen(text)));
}

static const char *row_text(const struct copier *copier, const struct profile_row *row, size_t key)
{
	return profile_text(copier->profile, profile_value(copier->profile, row, key));
}

/* By period, since a wait is cut into any number of samples. */
static double truncated_share(const struct profile_event *event)
{
	return event->total.period
		       ? (double)event->truncated.period / (double)event->total.period
		       : (double)event->truncated.samples / (double)MAX(event->total.samples, 1);
}

static void copy_events(struct copier *copier)
{
	struct flame *flame = copier->flame;

	array_for_each(event, &copier->profile->events) {
		struct flame_event added = {
			.name = add_text(copier, profile_text(copier->profile, event->name)),
			.flags = event->flags,
			.base_period = event->base_period,
		};
		uint32_t number = checked(copier, row_set_intern(&flame->events.set, &added));

		copier->events[event - copier->profile->events.items] = number;
		if (copier->failed)
			return;
		flame->events.items[number].samples += event->total.samples;
		flame->events.items[number].truncated[flame->side_count - 1] =
			truncated_share(event);
	}
}

static void copy_frames(struct copier *copier)
{
	const struct profile *profile = copier->profile;

	for (uint32_t place = 0; place < profile->places.count; place++) {
		int64_t symbol = profile_place_value(profile, place, SYMBOL_KEY);
		const char *path =
			profile_text(profile, profile_place_value(profile, place, BINARY_KEY));
		struct flame_frame frame = {
			.name = add_text(copier, profile_text(profile, symbol)),
			.binary = add_text(copier, path ? basename(path) : NULL),
			.kind = (uint32_t)profile_place_value(profile, place, KIND_KEY),
		};

		copier->frames[place] =
			checked(copier, row_set_intern(&copier->flame->frames.set, &frame));
	}
}

static uint32_t add_calls(struct copier *copier, uint32_t node, struct reader stack)
{
	copier->places.count = 0;
	while (stack.left && !copier->failed)
		copier->failed = !array_append(&copier->places, (uint32_t)reader_varint(&stack));
	for (size_t i = copier->places.count; i-- > 0;) {
		struct flame_node callee = { node, copier->frames[copier->places.items[i]] };

		node = checked(copier, row_set_intern(&copier->flame->nodes.set, &callee));
	}
	return node;
}

/* A stack recurs in many steps, and is walked for the first only. */
static uint32_t node_of(struct copier *copier, const struct profile_row *row)
{
	struct stack_end end = {
		.thread = checked(
			copier, flame_add_label(copier->flame, 0, row_text(copier, row, COMM_KEY))),
		.site = row->site,
	};
	uint32_t known = row_set_find(&copier->ends.set, &end);

	if (known != ROW_NONE)
		return copier->ends.items[known].node;
	end.node = add_calls(copier, end.thread, profile_stack(copier->profile, row));
	checked(copier, row_set_intern(&copier->ends.set, &end));
	return end.node;
}

static void copy_row(struct copier *copier, struct flame_side *side, const struct profile_row *row)
{
	const struct profile_context *context = profile_context_of(copier->profile, row);
	const char *host = row_text(copier, row, HOST_KEY);
	struct flame_cgroup cgroup = { add_text(copier, row_text(copier, row, CGROUP_KEY)),
				       add_text(copier, row_text(copier, row, CONTAINER_KEY)) };
	struct flame_cell cell = {
		.event = copier->events[context->event],
		.cgroup = checked(copier, row_set_intern(&copier->flame->cgroups.set, &cgroup)),
		.step = flame_step_at(side, context->time),
		.node = node_of(copier, row),
		.weight = row->self,
	};

	if (host)
		checked(copier, string_pool_intern(&side->hosts, host, strlen(host)));
	copier->failed |= !array_append(&side->cells, cell);
}

static void copier_free(struct copier *copier)
{
	free(copier->events);
	free(copier->frames);
	row_set_free(&copier->ends.set);
	array_free(&copier->places);
}

static int add_side(struct flame *flame, struct source *source, const struct selection *selection,
		    struct hc_error *error)
{
	struct flame_side *side = &flame->sides[flame->side_count++];
	AUTO_PROFILE struct profile profile = { 0 };
	CLEANUP(copier_free)
	struct copier copier = {
		.flame = flame,
		.profile = &profile,
		.ends.set =
			row_set_make(sizeof(struct stack_end), offsetof(struct stack_end, node)),
	};

	if (take_profile(&profile, source, *selection, error) < 0)
		return -1;
	side->coverage = profile.coverage;
	profile.coverage = (struct coverage){ 0 };
	/* The oldest sums are the coarsest. In a shorter step, one would stand as a spike. */
	flame_lay_steps(side, profile.keys.step_ns,
			source_step_at(source, side->coverage.recorded_since));
	for (uint32_t i = 1; i < string_pool_count(&source->hosts); i++)
		copier.failed |=
			!string_pool_append(&side->hosts, string_pool_get(&source->hosts, i),
					    string_pool_length(&source->hosts, i));
	copier.events = calloc(profile.events.count + 1, sizeof(*copier.events));
	copier.frames = calloc(profile.places.count + 1, sizeof(*copier.frames));
	if (!copier.events || !copier.frames)
		return error_memory(error);
	copy_events(&copier);
	copy_frames(&copier);
	for (uint32_t row = 0; row < profile.rows.count && !copier.failed; row++)
		copy_row(&copier, side, &profile.rows.items[row]);
	return copier.failed ? error_memory(error) : 0;
}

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
	flame->events.set = row_set_make(sizeof(struct flame_event), sizeof(uint32_t));
	flame->cgroups.set = row_set_make(sizeof(struct flame_cgroup), sizeof(struct flame_cgroup));
	flame->frames.set = row_set_make(sizeof(struct flame_frame), sizeof(struct flame_frame));
	flame->nodes.set = row_set_make(sizeof(struct flame_node), sizeof(struct flame_node));
	if (flame_add_label(flame, ROW_NONE, "all") == ROW_NONE ||
	    !describe_filters(flame, selection))
		return error_memory(error);
	if (add_side(flame, source, selection, error) < 0 ||
	    (baseline && add_side(flame, baseline_source, baseline, error) < 0))
		return -1;
	if (!flame_cut_rare(flame, FLAME_MOST_NODES) || !flame_order_nodes(flame))
		return error_memory(error);
	for (size_t i = 0; i < flame->side_count; i++)
		flame_order_cells(&flame->sides[i], FLAME_MOST_CELLS);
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
	string_pool_free(&flame->strings);
}
