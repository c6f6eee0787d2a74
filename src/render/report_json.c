#include "render/answer.h"
#include "render/key_cells.h"
#include "render/quality.h"
#include "render/report.h"

void report_put_keys_json(struct json *json, const struct profile *profile,
			  const struct profile_row *row)
{
	for (size_t key = 0; key < profile->keys.count; key++)
		key_cells_put_json(
			json,
			(struct key_cells){ &profile->keys, &profile->strings, &profile->coverage },
			key, profile_value(profile, row, key));
}

static void put_sum(struct json *json, const struct profile *profile,
		    const struct profile_event *event, int64_t sum)
{
	if (event->has_sum)
		json_put_signed(json, "sum", sum);
	else if (profile->summed)
		json_put_null(json, "sum");
}

static void put_row(struct json *json, const struct profile *profile, const struct profile_row *row)
{
	const struct profile_event *event =
		&profile->events.items[profile_context_of(profile, row)->event];

	json_begin_object(json, NULL);
	if (profile->events.count > 1 && !keys_have(&profile->keys, KEY_OF_EVENT))
		json_put_text(json, "event", profile_text(profile, event->name));
	report_put_keys_json(json, profile, row);
	json_put_unsigned(json, "samples", row->self.samples);
	json_put_unsigned(json, "period", row->self.period);
	put_sum(json, profile, event, row->sum);
	if (profile->mode == PROFILE_CHILDREN) {
		json_put_unsigned(json, "children_samples", row->children.samples);
		json_put_unsigned(json, "children_period", row->children.period);
	}
	json_end_object(json);
}

static void put_totals(struct json *json, const struct profile *profile)
{
	json_begin_array(json, "totals");
	array_for_each(event, &profile->events) {
		json_begin_object(json, NULL);
		json_put_text(json, "event", profile_text(profile, event->name));
		json_put_text(json, "unit",
			      event->flags & CHUNK_EVENT_NANOSECONDS ? "ns" : "events");
		json_put_unsigned(json, "samples", event->total.samples);
		json_put_unsigned(json, "period", event->total.period);
		put_sum(json, profile, event, event->sum);
		json_end_object(json);
	}
	json_end_array(json);
}

int report_print_json(const struct profile *profile, uint64_t limit, FILE *stream,
		      struct hc_error *error)
{
	struct json json = { .stream = stream };
	size_t shown = limit ? MIN(limit, profile->rows.count) : profile->rows.count;

	json_begin_object(&json, NULL);
	answer_put_json(&json, &profile->coverage);
	put_totals(&json, profile);
	quality_put_json(&json, &profile->quality);
	json_begin_array(&json, "rows");
	for (size_t i = 0; i < shown; i++)
		put_row(&json, profile, &profile->rows.items[i]);
	json_end_array(&json);
	json_end_object(&json);
	return json_finish(&json, error);
}
