#include "analysis/flame/flame_merge.h"

#include "analysis/flame/flame_shape.h"
#include "scan/interner.h"

/* Each array has what the rows of `from` have become. */
struct merger {
	struct flame *into;
	const struct flame *from;
	uint32_t *events;
	uint32_t *cgroups;
	uint32_t *nodes;
	struct interner names;
};

static void move_events(struct merger *merger, size_t side)
{
	for (uint32_t i = 0; i < merger->from->events.count; i++) {
		const struct flame_event *event = &merger->from->events.items[i];
		struct flame_event key = { intern_copy(&merger->names, &merger->from->strings,
						       event->name),
					   event->flags, .base_period = event->base_period };

		merger->events[i] = intern_row(&merger->names, &merger->into->events.set, &key);
		if (merger->names.failed)
			return;

		struct flame_event *sum = &merger->into->events.items[merger->events[i]];

		sum->base_period = MIN(sum->base_period, event->base_period);
		weight_add(&sum->weights[side], event->weights[0]);
		weight_add(&sum->truncated_weights[side], event->truncated_weights[0]);
	}
}

static void move_cgroups(struct merger *merger)
{
	for (uint32_t i = 0; i < merger->from->cgroups.count; i++) {
		struct flame_cgroup cgroup = merger->from->cgroups.items[i];

		cgroup.path = intern_copy(&merger->names, &merger->from->strings, cgroup.path);
		cgroup.container =
			intern_copy(&merger->names, &merger->from->strings, cgroup.container);
		merger->cgroups[i] =
			intern_row(&merger->names, &merger->into->cgroups.set, &cgroup);
	}
}

/* A caller comes before its callees, and both roots are node 0. */
static void move_nodes(struct merger *merger)
{
	const struct flame *from = merger->from;
	struct flame *into = merger->into;

	for (uint32_t i = 1; i < from->nodes.count; i++) {
		struct flame_frame frame = from->frames.items[from->nodes.items[i].frame];

		frame.name = intern_copy(&merger->names, &merger->from->strings, frame.name);
		frame.binary = intern_copy(&merger->names, &merger->from->strings, frame.binary);

		struct flame_node node = { merger->nodes[from->nodes.items[i].caller],
					   intern_row(&merger->names, &into->frames.set, &frame) };

		merger->nodes[i] = intern_row(&merger->names, &into->nodes.set, &node);
	}
	while (from->folded.count && into->folded.count < into->nodes.count &&
	       !merger->names.failed)
		merger->names.failed = !array_append(&into->folded, 0);
	for (uint32_t i = 0; i < from->folded.count && !merger->names.failed; i++)
		into->folded.items[merger->nodes[i]] += from->folded.items[i];
}

/* Either may have had its steps lengthened. */
static bool join_sides(struct flame_side *side, const struct flame_side *later)
{
	bool done = true;

	if (later->step_ns > side->step_ns)
		flame_lay_steps(side, later->step_ns, later->step_ns);
	array_for_each(cell, &later->cells) {
		cell->step = flame_step_at(side, later->origin + cell->step * later->step_ns);
		done &= array_append(&side->cells, *cell);
	}
	return done && flame_add_hosts(side, &later->hosts);
}

bool flame_merge(struct flame *flame, size_t side, struct flame *other)
{
	AUTO_FREE uint32_t *events = calloc(other->events.count + 1, sizeof(*events));
	AUTO_FREE uint32_t *cgroups = calloc(other->cgroups.count + 1, sizeof(*cgroups));
	AUTO_FREE uint32_t *nodes = calloc(other->nodes.count, sizeof(*nodes));
	struct merger merger = { flame,   other, events,
				 cgroups, nodes, { .strings = &flame->strings } };

	if (!events || !cgroups || !nodes)
		return false;
	move_events(&merger, side);
	move_cgroups(&merger);
	move_nodes(&merger);
	array_for_each(cell, &other->sides->cells) {
		cell->event = events[cell->event];
		cell->cgroup = cgroups[cell->cgroup];
		cell->node = nodes[cell->node];
	}
	if (side < flame->side_count) {
		merger.names.failed |= !join_sides(&flame->sides[side], other->sides);
	} else {
		flame->sides[flame->side_count++] = *other->sides;
		other->side_count = 0;
	}
	flame_free(other);
	*other = (struct flame){ 0 };
	return !merger.names.failed;
}
