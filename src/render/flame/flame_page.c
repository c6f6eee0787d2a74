/* The page is page/page.html around one JSON object, which page/types.d.ts describes. */
#include "base/clock.h"
#include "base/text.h"
#include "base/times.h"
#include "render/answer.h"
#include "render/flame/flame.h"
#include "render/flame/page.h"
#include "scan/loss_effect.h"

static void put_name(struct json *json, const char *member, const char *name)
{
	AUTO_BUFFER struct buffer visible = { 0 };

	text_put_visible(&visible, name ? name : "");
	json->failed |= visible.failed;
	json_put_text(json, member, name ? buffer_text(&visible) : NULL);
}

static void put_events(struct json *json, const struct flame *flame)
{
	json_put_unsigned(json, "mainEvent", flame_main_event(flame));
	json_begin_array(json, "events");
	for (uint32_t i = 0; i < flame->events.count; i++) {
		const struct flame_event *event = &flame->events.items[i];

		json_begin_object(json, NULL);
		put_name(json, "name", answer_name(flame_text(flame, event->name)));
		json_put_bool(json, "timed", event->flags & CHUNK_EVENT_NANOSECONDS);
		json_put_bool(json, "blocked", flame_is_off_cpu(flame, i));
		json_put_unsigned(json, "basePeriod", event->base_period);
		json_begin_array(json, "truncated");
		for (size_t side = 0; side < flame->side_count; side++)
			json_put_real(json, NULL,
				      event->truncated[side] < NOTABLE_SHARE
					      ? 0
					      : event->truncated[side]);
		json_end_array(json);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_cgroups(struct json *json, const struct flame *flame)
{
	json_begin_array(json, "cgroups");
	array_for_each(cgroup, &flame->cgroups) {
		json_begin_object(json, NULL);
		put_name(json, "path", answer_name(flame_text(flame, cgroup->path)));
		put_name(json, "container", flame_text(flame, cgroup->container));
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_tree(struct json *json, const struct flame *flame)
{
	json_begin_array(json, "frames");
	array_for_each(frame, &flame->frames) {
		json_begin_array(json, NULL);
		put_name(json, NULL, answer_name(flame_text(flame, frame->name)));
		put_name(json, NULL, flame_text(flame, frame->binary));
		json_put_unsigned(json, NULL, frame->kind);
		json_end_array(json);
	}
	json_end_array(json);
	json_begin_array(json, "nodes");
	for (uint32_t i = 0; i < flame->nodes.count; i++) {
		json_put_unsigned(json, NULL, i - flame->nodes.items[i].caller);
		json_put_unsigned(json, NULL, flame->nodes.items[i].frame);
	}
	json_end_array(json);
}

static bool share_a_slice(const struct flame_cell *a, const struct flame_cell *b)
{
	return a->event == b->event && a->cgroup == b->cgroup && a->step == b->step;
}

/* Writes the cells that share a slice with `first`, and returns the one after them. */
static const struct flame_cell *put_slice(struct json *json, const struct flame *flame,
					  const struct flame_cell *first,
					  const struct flame_cell *end)
{
	uint64_t base_period = flame->events.items[first->event].base_period;
	const struct flame_cell *cell = first;

	json_begin_array(json, NULL);
	json_put_unsigned(json, NULL, first->event);
	json_put_unsigned(json, NULL, first->cgroup);
	json_put_unsigned(json, NULL, first->step);
	for (uint32_t node = 0; cell < end && share_a_slice(cell, first); node = cell++->node) {
		json_put_unsigned(json, NULL, cell->node - node);
		json_put_unsigned(json, NULL, cell->weight.samples);
		json_put_signed(
			json, NULL,
			(int64_t)(cell->weight.period - cell->weight.samples * base_period));
	}
	json_end_array(json);
	return cell;
}

static void put_span(struct json *json, const struct flame_side *side, int64_t since, int64_t until)
{
	json_put_real(json, "since", (double)((__int128)since - side->origin));
	json_put_real(json, "until", (double)((__int128)until - side->origin));
}

static void put_coverage(struct json *json, const struct flame_side *side)
{
	const struct coverage *coverage = &side->coverage;

	json_put_text(json, "range", time_format_range(coverage->since, coverage->until).text);
	json_put_signed(json, "length", coverage->until - coverage->since);
	json_put_signed(json, "recorded", coverage->recorded_ns);
	if (coverage->recorded_ns)
		put_span(json, side, coverage->recorded_since, coverage->recorded_until);
	else
		put_span(json, side, coverage->since, coverage->until);
	json_begin_array(json, "losses");
	array_for_each(loss, &coverage->losses) {
		json_begin_object(json, NULL);
		put_name(json, "kind", loss->kind);
		json_put_unsigned(json, "count", loss->count);
		json_put_bool(json, "matters", loss_matters(coverage, loss->kind));
		put_span(json, side, loss->since, loss->until);
		json_end_object(json);
	}
	json_end_array(json);
	json_begin_array(json, "marks");
	array_for_each(mark, &coverage->marks) {
		json_begin_object(json, NULL);
		json_put_signed(json, "time", mark->time - side->origin);
		put_name(json, "trigger", mark->trigger);
		put_name(json, "reason", mark->reason);
		json_end_object(json);
	}
	json_end_array(json);
}

/* One for each stretch between two changes of the clocks. */
static void put_clocks(struct json *json, const struct flame_side *side)
{
	int64_t until = MAX(side->coverage.recorded_until, side->origin);
	int64_t since = side->origin;

	json_begin_array(json, "clocks");
	do {
		json_begin_object(json, NULL);
		json_put_signed(json, "since", since - side->origin);
		json_put_signed(json, "originMs",
				side->origin / MILLISECOND +
					time_zone_offset_ns(since) / MILLISECOND);
		json_end_object(json);
	} while ((since = next_clock_change(since, until)));
	json_end_array(json);
}

static void put_side(struct json *json, const struct flame *flame, const struct flame_side *side)
{
	json_begin_object(json, NULL);
	json_begin_array(json, "hosts");
	for (uint32_t i = 1; i < string_pool_count(&side->hosts); i++)
		put_name(json, NULL, string_pool_get(&side->hosts, i));
	json_end_array(json);
	put_clocks(json, side);
	json_put_signed(json, "step", side->step_ns);
	json_put_unsigned(json, "stepCount", side->step_count);
	put_coverage(json, side);
	json_begin_array(json, "slices");
	for (const struct flame_cell *cell = side->cells.items;
	     cell && cell < side->cells.items + side->cells.count;)
		cell = put_slice(json, flame, cell, side->cells.items + side->cells.count);
	json_end_array(json);
	json_end_object(json);
}

int flame_print_page(const struct flame *flame, FILE *stream, struct hc_error *error)
{
	struct json json = { .stream = stream, .in_html = true };

	fputs(page_head, stream);
	json_begin_object(&json, NULL);
	put_events(&json, flame);
	put_cgroups(&json, flame);
	put_name(&json, "cgroupFilter", flame_text(flame, flame->cgroup_filter));
	put_name(&json, "otherFilter", flame_text(flame, flame->other_filter));
	put_name(&json, "whyEmpty", flame->why_empty);
	put_tree(&json, flame);
	json_begin_array(&json, "sides");
	for (size_t i = 0; i < flame->side_count; i++)
		put_side(&json, flame, &flame->sides[i]);
	json_end_array(&json);
	json_end_object(&json);

	int result = json_finish(&json, error);

	fputs(page_tail, stream);
	return result;
}
