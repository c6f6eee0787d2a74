#include "render/sample.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/times.h"
#include "render/answer.h"
#include "scan/keys.h"
#include "scan/values.h"

enum {
	TIME_DIGITS = 6
};

static const char *key_text(const char *key, const struct chunk *chunk, uint32_t row,
			    struct buffer *scratch)
{
	buffer_clear(scratch);
	return key_named(key)->text(chunk, row, scratch);
}

static const char *leaf_name(const struct chunk *chunk, uint32_t stack, struct buffer *scratch)
{
	buffer_clear(scratch);
	return frame_name(chunk, chunk->stacks.items[stack].frame, scratch);
}

void sample_put_thread(struct buffer *text, const struct chunk *chunk, uint32_t thread)
{
	const struct chunk_thread *row = &chunk->threads.items[thread];
	const char *cgroup = chunk_text(chunk, chunk->cgroups.items[row->cgroup].path);

	text_put_visible(text, answer_name(thread_name(chunk, thread, NULL)));
	if (thread && row->tid >= 0)
		buffer_printf(text, " %d/%d ", row->pid, row->tid);
	else
		buffer_printf(text, " -/- ");
	text_put_visible(text, *cgroup ? cgroup : answer_name(NULL));
}

static void put_fields(struct buffer *text, const struct chunk *chunk, uint32_t last,
		       struct buffer *scratch)
{
	const struct chunk_value *list[MOST_VALUES];

	buffer_clear(scratch);
	for (size_t i = 0, count = values_list(chunk, last, list); i < count; i++) {
		buffer_printf(scratch, " %s=", value_name(chunk, list[i]));
		value_put_text(scratch, chunk, list[i]);
	}
	text_put_visible(text, buffer_text(scratch));
}

static void put_stack(struct buffer *text, const struct chunk *chunk,
		      const struct chunk_sample *sample, struct buffer *scratch)
{
	for (uint32_t row = sample->stack; row; row = chunk->stacks.items[row].caller) {
		buffer_printf(text, "\t");
		text_put_visible(text, answer_name(leaf_name(chunk, row, scratch)));
		buffer_printf(text, " (");
		text_put_visible(text,
				 answer_name(key_text("binary", chunk,
						      chunk->stacks.items[row].frame, scratch)));
		buffer_printf(text, ")\n");
	}
	if (sample->flags & CHUNK_SAMPLE_TRUNCATED)
		buffer_printf(text, "\t[truncated]\n");
}

void sample_put_text(struct buffer *text, const char *lead, const struct chunk *chunk,
		     const struct chunk_sample *sample, bool with_stack)
{
	AUTO_BUFFER struct buffer scratch = { 0 };

	buffer_printf(text, "%s%s ", lead, time_format_local(sample->time, TIME_DIGITS).text);
	if (sample->cpu >= 0)
		buffer_printf(text, "[%03d] ", sample->cpu);
	sample_put_thread(text, chunk, sample->thread);
	buffer_printf(text, " ");
	text_put_visible(text, chunk_text(chunk, chunk->events.items[sample->event].name));
	buffer_printf(text, ":");
	put_fields(text, chunk, sample->values, &scratch);
	if (!sample->values && sample->period != 1)
		buffer_printf(text, " period=%" PRIu64, sample->period);
	if (!sample->values && sample->stack && !with_stack) {
		buffer_printf(text, " ");
		text_put_visible(text, answer_name(leaf_name(chunk, sample->stack, &scratch)));
	}
	buffer_printf(text, "\n");
	if (with_stack)
		put_stack(text, chunk, sample, &scratch);
	text->failed |= scratch.failed;
}

void sample_put_thread_json(struct json *json, const struct chunk *chunk, uint32_t thread)
{
	static const char *const keys[] = {
		"pid", "tid", "comm", "process", "cgroup", "container"
	};
	AUTO_BUFFER struct buffer scratch = { 0 };

	for (size_t i = 0; i < LENGTH(keys); i++) {
		const struct key *key = key_named(keys[i]);

		if (key->number)
			json_put_id(json, key->name, key->number(chunk, thread));
		else
			json_put_text(json, key->name, key->text(chunk, thread, &scratch));
	}
}

static void put_value_json(struct json *json, const char *name, const struct chunk *chunk,
			   const struct chunk_value *value)
{
	if (value_kind(chunk, value) >= CHUNK_FIELD_TEXT)
		json_put_text(json, name, chunk_text(chunk, value->text));
	else if (value_kind(chunk, value) == CHUNK_FIELD_SIGNED)
		json_put_signed(json, name, (int64_t)value->number);
	else
		json_put_unsigned(json, name, value->number);
}

/* The elements of an array, which follow each other, become one member. */
static void put_fields_json(struct json *json, const struct chunk *chunk, uint32_t last)
{
	const struct chunk_value *list[MOST_VALUES];
	size_t count = values_list(chunk, last, list);

	json_begin_object(json, "fields");
	for (size_t i = 0; i < count;) {
		const char *full = value_name(chunk, list[i]);
		size_t length = strspn(full, FIELD_NAME_LETTERS);
		char name[FIELD_NAME_SIZE];

		/* A file can hold any name, and this leaves none that needs an escape. */
		snprintf(name, sizeof(name), "%.*s", (int)length, full);
		if (full[length] != '[') {
			put_value_json(json, name, chunk, list[i++]);
			continue;
		}
		json_begin_array(json, name);
		while (i < count && strncmp(value_name(chunk, list[i]), full, length + 1) == 0)
			put_value_json(json, NULL, chunk, list[i++]);
		json_end_array(json);
	}
	json_end_object(json);
}

void sample_put_json(struct json *json, const struct chunk *chunk,
		     const struct chunk_sample *sample, bool with_stack)
{
	AUTO_BUFFER struct buffer scratch = { 0 };

	json_put_time(json, "time", sample->time);
	json_put_text(json, "event", chunk_text(chunk, chunk->events.items[sample->event].name));
	json_put_id(json, "cpu", sample->cpu);
	sample_put_thread_json(json, chunk, sample->thread);
	json_put_unsigned(json, "period", sample->period);
	put_fields_json(json, chunk, sample->values);
	if (!sample->values && sample->stack)
		json_put_text(json, "symbol", leaf_name(chunk, sample->stack, &scratch));
	if (!with_stack)
		return;
	json_begin_array(json, "stack");
	for (uint32_t row = sample->stack; row; row = chunk->stacks.items[row].caller)
		json_put_text(json, NULL, leaf_name(chunk, row, &scratch));
	json_end_array(json);
	json_put_bool(json, "truncated", sample->flags & CHUNK_SAMPLE_TRUNCATED);
}
