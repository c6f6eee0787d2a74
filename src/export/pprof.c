#include "export/pprof.h"

#include <inttypes.h>
#include <zlib.h>

#include "base/text.h"
#include "base/times.h"
#include "export/protobuf.h"
#include "render/answer.h"

/* Field numbers, from pprof's profile.proto. */
/* clang-format off */
enum { SAMPLE_TYPE = 1, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING, TIME = 9, DURATION,
       PERIOD_TYPE, PERIOD, COMMENT, DEFAULT_TYPE };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER };
enum { MAPPING_ID = 1, MAPPING_LIMIT = 3, MAPPING_FILE = 5, MAPPING_BUILD_ID,
       MAPPING_HAS_FUNCTIONS, MAPPING_HAS_FILES, MAPPING_HAS_LINES };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };
/* clang-format on */

enum {
	BINARY_KEY,
	SYMBOL_KEY,
	BUILD_ID_KEY,
	OFFSET_KEY,
	FILE_KEY,
	LINE_KEY,
	FIRST_LABEL_KEY
};

enum {
	MOST_STACKS = 400000
};

/* Here, and in a function, strings are numbers in the file's table. */
struct mapping {
	uint32_t file;
	uint32_t build_id;
	/* Not part of the key. */
	uint64_t last_offset;
	bool has_lines;
};

struct function {
	uint32_t name;
	uint32_t file;
};

/* A mapping's, a function's and a location's id is its row plus one. */
struct writer {
	const struct profile *profile;
	struct string_pool strings;
	uint32_t *numbers; /* of the profile's strings among ours; 0 until first used */
	ROW_SET(struct mapping) mappings;
	ROW_SET(struct function) functions;
	struct buffer file;
	struct buffer message; /* a field of the file */
	struct buffer inner;   /* a field of that */
	struct buffer text;
};

static const char *build_id_text(const struct chunk *chunk, uint32_t row,
				 UNUSED struct buffer *scratch)
{
	return chunk_text(chunk, chunk->binaries.items[chunk->frames.items[row].binary].build_id);
}

static int64_t offset_number(const struct chunk *chunk, uint32_t row)
{
	return (int64_t)chunk->frames.items[row].offset;
}

static const char *file_text(const struct chunk *chunk, uint32_t row, UNUSED struct buffer *scratch)
{
	return chunk_text(chunk, chunk->frames.items[row].file);
}

static int64_t line_number(const struct chunk *chunk, uint32_t row)
{
	return chunk->frames.items[row].line;
}

struct profile pprof_profile(void)
{
	static const struct key own[] = {
		{ "build id", KEY_OF_FRAME, KEY_NAME, .text = build_id_text },
		{ "offset", KEY_OF_FRAME, KEY_NUMBER, .number = offset_number },
		{ "file", KEY_OF_FRAME, KEY_PATH, .text = file_text },
		{ "line", KEY_OF_FRAME, KEY_NUMBER, .number = line_number },
	};
	static const char *const labels[] = { "cgroup",  "container", "pod", "unit",
					      "process", "comm",      "pid" };
	struct profile profile = { .mode = PROFILE_STACKS, .most_rows = MOST_STACKS };
	struct keys *keys = &profile.keys;

	keys->items[keys->count++] = key_named("binary");
	keys->items[keys->count++] = key_named("symbol");
	for (size_t i = 0; i < LENGTH(own); i++)
		keys->items[keys->count++] = &own[i];
	for (size_t i = 0; i < LENGTH(labels); i++)
		keys->items[keys->count++] = key_named(labels[i]);
	return profile;
}

static uint32_t checked(struct writer *writer, uint32_t number)
{
	writer->file.failed |= number == ROW_NONE;
	return number == ROW_NONE ? 0 : number;
}

/* pprof prints names to a terminal as they are, so they are made safe for one here. */
static uint32_t add_text(struct writer *writer, const char *text)
{
	buffer_clear(&writer->text);
	text_put_visible(&writer->text, text);
	writer->file.failed |= writer->text.failed;
	return checked(writer, string_pool_intern(&writer->strings, buffer_text(&writer->text),
						  writer->text.size));
}

static uint32_t add_value(struct writer *writer, int64_t value)
{
	if (value == NO_VALUE)
		return 0;

	uint32_t *number = &writer->numbers[value];

	if (!*number)
		*number = add_text(writer, profile_text(writer->profile, value));
	return *number;
}

static void put_type(struct writer *writer, unsigned field, const char *name, const char *unit)
{
	protobuf_put_number(&writer->message, TYPE_NAME, add_text(writer, name));
	protobuf_put_number(&writer->message, TYPE_UNIT, add_text(writer, unit));
	protobuf_move(&writer->file, field, &writer->message);
}

/* Servers know a CPU profile by the name "cpu". */
static const char *type_name(const struct profile *profile, const struct profile_event *event)
{
	const char *name = profile_text(profile, event->name);
	bool is_cpu = has_prefix(name, "cpu-clock") || has_prefix(name, "task-clock");

	return is_cpu && profile->events.count == 1 ? "cpu" : answer_name(name);
}

static const char *type_unit(const struct profile_event *event)
{
	return event->flags & CHUNK_EVENT_NANOSECONDS ? "nanoseconds" : "count";
}

/* Each event has two values: its samples, and the sum of their periods. */
static void put_types(struct writer *writer)
{
	const struct profile *profile = writer->profile;

	if (profile->events.count == 0) {
		put_type(writer, SAMPLE_TYPE, "samples", "count");
		put_type(writer, SAMPLE_TYPE, "cpu", "nanoseconds");
		put_type(writer, PERIOD_TYPE, "cpu", "nanoseconds");
		return;
	}
	array_for_each(event, &profile->events) {
		AUTO_BUFFER struct buffer name = { 0 };

		if (profile->events.count > 1)
			buffer_printf(&name, "%s-", type_name(profile, event));
		buffer_printf(&name, "samples");
		put_type(writer, SAMPLE_TYPE, buffer_text(&name), "count");
		put_type(writer, SAMPLE_TYPE, type_name(profile, event), type_unit(event));
		writer->file.failed |= name.failed;
	}

	const struct profile_event *shown = &profile->events.items[profile_main_event(profile)];

	put_type(writer, PERIOD_TYPE, type_name(profile, shown), type_unit(shown));
	protobuf_put_number(&writer->file, PERIOD,
			    shown->base_period ?: shown->total.period / shown->total.samples);
	protobuf_put_number(&writer->file, DEFAULT_TYPE,
			    add_text(writer, type_name(profile, shown)));
}

static void put_coverage(struct writer *writer, const struct coverage *coverage)
{
	protobuf_put_number(&writer->file, TIME, (uint64_t)coverage->since);
	protobuf_put_number(&writer->file, DURATION, (uint64_t)(coverage->until - coverage->since));
	array_for_each(loss, &coverage->losses) {
		char comment[256];

		snprintf(comment, sizeof(comment), "lost: %" PRIu64 " %s, %s to %s", loss->count,
			 loss->kind, time_format(loss->since).text, time_format(loss->until).text);
		protobuf_put_number(&writer->file, COMMENT, add_text(writer, comment));
	}
	if (writer->profile->why_empty)
		protobuf_put_number(&writer->file, COMMENT,
				    add_text(writer, writer->profile->why_empty));
}

static void put_label(struct writer *writer, const struct key *key, int64_t value)
{
	protobuf_put_number(&writer->inner, LABEL_KEY, add_text(writer, key->name));
	if (key->type == KEY_NUMBER)
		protobuf_put_number(&writer->inner, LABEL_NUMBER, (uint64_t)value);
	else
		protobuf_put_number(&writer->inner, LABEL_TEXT, add_value(writer, value));
	protobuf_move(&writer->message, SAMPLE_LABEL, &writer->inner);
}

static void put_sample(struct writer *writer, const struct profile_row *row)
{
	const struct profile *profile = writer->profile;

	for (struct reader stack = profile_stack(profile, row); stack.left;)
		buffer_put_varint(&writer->inner, reader_varint(&stack) + 1);
	protobuf_move(&writer->message, SAMPLE_LOCATIONS, &writer->inner);
	for (uint32_t event = 0; event < profile->events.count; event++) {
		bool is_its = event == profile_context_of(profile, row)->event;

		buffer_put_varint(&writer->inner, is_its ? row->self.samples : 0);
		buffer_put_varint(&writer->inner, is_its ? row->self.period : 0);
	}
	protobuf_move(&writer->message, SAMPLE_VALUES, &writer->inner);
	for (size_t key = FIRST_LABEL_KEY; key < profile->keys.count; key++) {
		int64_t value = profile_value(profile, row, key);

		if (value != NO_VALUE)
			put_label(writer, profile->keys.items[key], value);
	}
	protobuf_move(&writer->file, SAMPLE, &writer->message);
}

static void put_location(struct writer *writer, uint32_t place)
{
	const int64_t *values = row_set_at(&writer->profile->places, place);
	const char *name = answer_name(profile_text(writer->profile, values[SYMBOL_KEY]));
	struct function function = { add_text(writer, name), add_value(writer, values[FILE_KEY]) };
	struct mapping wanted = { .file = add_value(writer, values[BINARY_KEY]),
				  .build_id = add_value(writer, values[BUILD_ID_KEY]) };
	uint32_t function_row = checked(writer, row_set_intern(&writer->functions.set, &function));
	uint32_t mapping_row = checked(writer, row_set_intern(&writer->mappings.set, &wanted));

	if (writer->file.failed)
		return;

	struct mapping *mapping = &writer->mappings.items[mapping_row];

	mapping->last_offset = MAX(mapping->last_offset, (uint64_t)values[OFFSET_KEY]);
	mapping->has_lines |= values[LINE_KEY] != 0;
	protobuf_put_number(&writer->message, LOCATION_ID, place + 1);
	protobuf_put_number(&writer->message, LOCATION_MAPPING, mapping_row + 1);
	protobuf_put_number(&writer->message, LOCATION_ADDRESS, (uint64_t)values[OFFSET_KEY]);
	protobuf_put_number(&writer->inner, LINE_FUNCTION, function_row + 1);
	protobuf_put_number(&writer->inner, LINE_NUMBER, (uint64_t)values[LINE_KEY]);
	protobuf_move(&writer->message, LOCATION_LINE, &writer->inner);
	protobuf_move(&writer->file, LOCATION, &writer->message);
}

/* History keeps offsets and no addresses, so every binary is mapped from 0. */
static void put_mapping(struct writer *writer, uint32_t row)
{
	const struct mapping *mapping = &writer->mappings.items[row];
	struct buffer *message = &writer->message;

	protobuf_put_number(message, MAPPING_ID, row + 1);
	protobuf_put_number(message, MAPPING_LIMIT, mapping->last_offset + 1);
	protobuf_put_number(message, MAPPING_FILE, mapping->file);
	protobuf_put_number(message, MAPPING_BUILD_ID, mapping->build_id);
	protobuf_put_number(message, MAPPING_HAS_FUNCTIONS, true);
	protobuf_put_number(message, MAPPING_HAS_FILES, mapping->has_lines);
	protobuf_put_number(message, MAPPING_HAS_LINES, mapping->has_lines);
	protobuf_move(&writer->file, MAPPING, message);
}

static void put_function(struct writer *writer, uint32_t row)
{
	protobuf_put_number(&writer->message, FUNCTION_ID, row + 1);
	protobuf_put_number(&writer->message, FUNCTION_NAME, writer->functions.items[row].name);
	protobuf_put_number(&writer->message, FUNCTION_FILE, writer->functions.items[row].file);
	protobuf_move(&writer->file, FUNCTION, &writer->message);
}

static void put_profile(struct writer *writer)
{
	const struct profile *profile = writer->profile;

	put_types(writer);
	put_coverage(writer, &profile->coverage);
	array_for_each(row, &profile->rows)
		put_sample(writer, row);
	for (uint32_t place = 0; place < profile->places.count; place++)
		put_location(writer, place);
	for (uint32_t row = 0; row < writer->mappings.count; row++)
		put_mapping(writer, row);
	for (uint32_t row = 0; row < writer->functions.count; row++)
		put_function(writer, row);
	for (uint32_t string = 0; string < string_pool_count(&writer->strings); string++) {
		buffer_put(&writer->inner, string_pool_get(&writer->strings, string),
			   string_pool_length(&writer->strings, string));
		protobuf_move(&writer->file, STRING, &writer->inner);
	}
}

static bool write_gzip(const struct buffer *bytes, FILE *stream)
{
	z_stream zlib = { .next_in = (Bytef *)bytes->data, .avail_in = (uInt)bytes->size };
	int status = deflateInit2(&zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, 8,
				  Z_DEFAULT_STRATEGY);

	while (status == Z_OK) {
		Bytef block[16384];

		zlib.next_out = block;
		zlib.avail_out = sizeof(block);
		status = deflate(&zlib, Z_FINISH);
		fwrite(block, 1, sizeof(block) - zlib.avail_out, stream);
	}
	deflateEnd(&zlib);
	return status == Z_STREAM_END;
}

static void writer_free(struct writer *writer)
{
	string_pool_free(&writer->strings);
	free(writer->numbers);
	row_set_free(&writer->mappings.set);
	row_set_free(&writer->functions.set);
	buffer_free(&writer->file);
	buffer_free(&writer->message);
	buffer_free(&writer->inner);
	buffer_free(&writer->text);
}

int pprof_write(const struct profile *profile, FILE *stream, struct hc_error *error)
{
	CLEANUP(writer_free) struct writer writer = { .profile = profile };

	writer.mappings.set =
		row_set_make(sizeof(struct mapping), offsetof(struct mapping, last_offset));
	writer.functions.set = row_set_make(sizeof(struct function), sizeof(struct function));
	writer.numbers = calloc(string_pool_count(&profile->strings), sizeof(*writer.numbers));
	if (!writer.numbers)
		return error_memory(error);
	put_profile(&writer);
	if (writer.file.size > INT32_MAX)
		return error_set(error, EFBIG,
				 "a pprof file holds at most 2 GiB; export a shorter range");
	return !writer.file.failed && write_gzip(&writer.file, stream) ? 0 : error_memory(error);
}
