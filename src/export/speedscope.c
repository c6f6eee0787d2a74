#include "export/speedscope.h"

#include "base/times.h"
#include "render/answer.h"

enum {
	COMM_KEY,
	SYMBOL_KEY,
	BINARY_KEY
};

struct profile speedscope_profile(void)
{
	return (struct profile){
		.keys = { .items = { [COMM_KEY] = key_named("comm"),
				     [SYMBOL_KEY] = key_named("symbol"),
				     [BINARY_KEY] = key_named("binary") },
			  .count = 3 },
		.mode = PROFILE_STACKS,
	};
}

static void put_frame(struct json *json, const char *name, const char *file)
{
	json_begin_object(json, NULL);
	json_put_text(json, "name", answer_name(name));
	if (file)
		json_put_text(json, "file", file);
	json_end_object(json);
}

/* The places, and after them the names of the threads. */
static void put_frames(struct json *json, const struct profile *profile)
{
	json_begin_object(json, "shared");
	json_begin_array(json, "frames");
	for (uint32_t place = 0; place < profile->places.count; place++)
		put_frame(json,
			  profile_text(profile, profile_place_value(profile, place, SYMBOL_KEY)),
			  profile_text(profile, profile_place_value(profile, place, BINARY_KEY)));
	for (uint32_t who = 0; who < profile->whos.count; who++) {
		const int64_t *values = row_set_at(&profile->whos, who);

		put_frame(json, profile_text(profile, values[COMM_KEY]), NULL);
	}
	json_end_array(json);
	json_end_object(json);
}

static void put_stacks(struct json *json, const struct profile *profile, uint32_t event)
{
	ARRAY(uint32_t) places = { 0 };

	json_begin_array(json, "samples");
	array_for_each(row, &profile->rows) {
		const struct profile_context *context = profile_context_of(profile, row);

		if (context->event != event)
			continue;
		for (struct reader stack = profile_stack(profile, row);
		     stack.left && !json->failed;)
			json->failed = !array_append(&places, (uint32_t)reader_varint(&stack));
		json_begin_array(json, NULL);
		json_put_unsigned(json, NULL, profile->places.count + context->who);
		while (places.count)
			json_put_unsigned(json, NULL, places.items[--places.count]);
		json_end_array(json);
	}
	json_end_array(json);
	array_free(&places);
}

static void put_event(struct json *json, const struct profile *profile, uint32_t number)
{
	const struct profile_event *event = &profile->events.items[number];

	json_begin_object(json, NULL);
	json_put_text(json, "type", "sampled");
	json_put_text(json, "name", profile_text(profile, event->name));
	json_put_text(json, "unit",
		      event->flags & CHUNK_EVENT_NANOSECONDS ? "nanoseconds" : "none");
	json_put_unsigned(json, "startValue", 0);
	json_put_unsigned(json, "endValue", event->total.period);
	put_stacks(json, profile, number);
	json_begin_array(json, "weights");
	array_for_each(row, &profile->rows)
		if (profile_context_of(profile, row)->event == number)
			json_put_unsigned(json, NULL, row->self.period);
	json_end_array(json);
	json_end_object(json);
}

int speedscope_write(const struct profile *profile, FILE *stream, struct hc_error *error)
{
	const struct coverage *coverage = &profile->coverage;
	struct json json = { .stream = stream };

	json_begin_object(&json, NULL);
	json_put_text(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	json_put_text(&json, "exporter", "hindcast@" HINDCAST_VERSION);
	json_put_text(&json, "name", time_format_range(coverage->since, coverage->until).text);
	json_put_unsigned(&json, "activeProfileIndex", profile_main_event(profile));
	put_frames(&json, profile);
	json_begin_array(&json, "profiles");
	for (uint32_t event = 0; event < profile->events.count; event++)
		put_event(&json, profile, event);
	json_end_array(&json);
	json_end_object(&json);
	return json_finish(&json, error);
}
