/*
 * The section is MAGIC, then three lists, each after its length: strings, ending in NUL and
 * numbered from 1; losses; and places. Numbers are varints, and a rule is its struct as it lies.
 * What follows the lists is ignored, so one can be added. Any other change needs a new format.
 */
#include "perfdata/dump_feature.h"

#include <ctype.h>
#include <xxhash.h>

#include "elf/symbol_table.h"
#include "perfdata/layout.h"

#define MAGIC_STEM "hindcast annex "
#define MAGIC MAGIC_STEM "1"

enum {
	MOST_ITEMS = 1 << 22
};

enum place_flag {
	PLACE_IN_KERNEL = 1,
	PLACE_HAS_RULE = 2, /* its bytes follow the place */
	PLACE_HAS_BIAS = 4, /* and then this number */
	PLACE_FLAG_LIMIT = 8,
};

struct place {
	uint64_t offset;
	uint32_t flags;
	uint32_t binary; /* numbers in `strings` */
	uint32_t build_id;
	uint32_t symbol;
	struct rule rule;
	struct table_segment segment; /* only its bias */
};

void dump_feature_free(struct dump_feature *feature)
{
	map_free_with_values(&feature->places);
	array_free(&feature->losses);
	string_pool_free(&feature->strings);
	feature->failed = false;
}

static uint32_t add_text(struct dump_feature *feature, const char *text)
{
	uint32_t number = string_pool_intern(&feature->strings, text, strlen(text));

	feature->failed |= number == ROW_NONE;
	return number == ROW_NONE ? 0 : number;
}

static const char *text_of(const struct dump_feature *feature, uint32_t number)
{
	return string_pool_get(&feature->strings, number);
}

void dump_feature_add_loss(struct dump_feature *feature, enum loss_kind kind, uint64_t count,
			   uint64_t since, uint64_t until)
{
	if (!count)
		return;

	struct dump_feature_loss loss = { add_text(feature, loss_name(kind)), count, since, until };

	feature->failed |= !array_append(&feature->losses, loss);
}

/* By what a reader will know of the binary: as much of its build id as a record holds, if any. */
static uint64_t key_of(const struct location *location, bool in_kernel)
{
	const char *id = location->build_id;

	if (in_kernel)
		return XXH3_64bits_withSeed("", 0, location->offset);
	if (isxdigit((unsigned char)*id) && location->binary[0] != '[')
		return XXH3_64bits_withSeed(id, strnlen(id, (size_t)2 * BUILD_ID_ROOM),
					    location->offset);
	return XXH3_64bits_withSeed(location->binary, strlen(location->binary), location->offset);
}

static struct place *add_place(struct dump_feature *feature, uint64_t key,
			       const struct place *given)
{
	struct place *place = malloc(sizeof(*place));

	if (!place || !map_put(&feature->places, key, place)) {
		free(place);
		feature->failed = true;
		return NULL;
	}
	*place = *given;
	return place;
}

void dump_feature_keep(struct dump_feature *feature, const struct location *location,
		       bool in_kernel)
{
	/* With neither, the binary was not read, and a reader may have better luck. */
	if (!*location->symbol && (in_kernel || !*location->build_id))
		return;

	uint64_t key = key_of(location, in_kernel);
	struct place *place = map_get(&feature->places, key);

	if (!place && feature->places.count < MOST_ITEMS)
		place = add_place(
			feature, key,
			&(struct place){ .offset = location->offset,
					 .flags = in_kernel ? PLACE_IN_KERNEL : 0,
					 .binary = add_text(feature, location->binary),
					 .build_id = add_text(feature, location->build_id),
					 .symbol = add_text(feature, location->symbol) });
	if (!place)
		return;
	if (!isxdigit((unsigned char)*location->build_id) &&
	    strcmp(text_of(feature, place->build_id), location->build_id) != 0)
		place->build_id = 0;
	if (!place->build_id && strcmp(text_of(feature, place->symbol), location->symbol) != 0)
		place->symbol = 0;
	if (location->segment) {
		place->segment.bias = location->segment->bias;
		place->flags |= PLACE_HAS_BIAS;
	}
	if (location->rule) {
		place->rule = *location->rule;
		place->flags |= PLACE_HAS_RULE;
	}
}

bool dump_feature_recall(const struct dump_feature *feature, struct location *location,
			 bool in_kernel)
{
	const struct place *place = map_get(&feature->places, key_of(location, in_kernel));

	if (!place)
		return false;
	if (in_kernel)
		location->binary = text_of(feature, place->binary);
	location->build_id = text_of(feature, place->build_id);
	location->symbol = text_of(feature, place->symbol);
	location->rule = place->flags & PLACE_HAS_RULE ? &place->rule : NULL;
	location->segment = place->flags & PLACE_HAS_BIAS ? &place->segment : NULL;
	return true;
}

static void put_numbers(struct buffer *body, const uint64_t *numbers, size_t count)
{
	for (size_t index = 0; index < count; index++)
		buffer_put_varint(body, numbers[index]);
}

void dump_feature_encode(const struct dump_feature *feature, struct buffer *body)
{
	buffer_put(body, MAGIC, sizeof(MAGIC));
	buffer_put_varint(body, feature->strings.ends.count);
	buffer_put(body, feature->strings.bytes.items, feature->strings.bytes.count);
	buffer_put_varint(body, feature->losses.count);
	array_for_each(loss, &feature->losses) {
		uint64_t fields[] = { loss->kind, loss->count, loss->since, loss->until };

		put_numbers(body, fields, LENGTH(fields));
	}
	buffer_put_varint(body, feature->places.count);
	map_for_each(entry, &feature->places) {
		const struct place *place = entry->value;
		uint64_t fields[] = { place->offset, place->flags, place->binary, place->build_id,
				      place->symbol };

		put_numbers(body, fields, LENGTH(fields));
		if (place->flags & PLACE_HAS_RULE)
			buffer_put(body, &place->rule, sizeof(place->rule));
		if (place->flags & PLACE_HAS_BIAS)
			buffer_put_varint(body, place->segment.bias);
	}
	body->failed |= feature->failed;
}

static uint32_t read_below(struct reader *body, uint64_t limit)
{
	uint64_t number = reader_varint(body);

	if (number < limit)
		return (uint32_t)number;
	reader_fail(body);
	return 0;
}

static void decode_string(struct dump_feature *feature, struct reader *body)
{
	const char *text = reader_string(body);

	feature->failed |= !string_pool_append(&feature->strings, text, strlen(text));
}

static void decode_loss(struct dump_feature *feature, struct reader *body)
{
	struct dump_feature_loss loss = { .kind = read_below(
						  body, string_pool_count(&feature->strings)) };

	loss.count = reader_varint(body);
	loss.since = reader_varint(body);
	loss.until = reader_varint(body);
	feature->failed |= !array_append(&feature->losses, loss);
}

static void decode_place(struct dump_feature *feature, struct reader *body)
{
	uint32_t strings = string_pool_count(&feature->strings);
	struct place place = { .offset = reader_varint(body) };

	place.flags = read_below(body, PLACE_FLAG_LIMIT);
	place.binary = read_below(body, strings);
	place.build_id = read_below(body, strings);
	place.symbol = read_below(body, strings);
	if (place.flags & PLACE_HAS_RULE)
		reader_copy(body, &place.rule, sizeof(place.rule));
	if (place.flags & PLACE_HAS_BIAS)
		place.segment.bias = reader_varint(body);

	struct location location = { .binary = text_of(feature, place.binary),
				     .build_id = text_of(feature, place.build_id),
				     .offset = place.offset };
	uint64_t key = key_of(&location, place.flags & PLACE_IN_KERNEL);

	if (!map_get(&feature->places, key))
		add_place(feature, key, &place);
}

static void decode_list(struct dump_feature *feature, struct reader *body,
			void (*decode)(struct dump_feature *feature, struct reader *body))
{
	for (uint32_t left = read_below(body, MOST_ITEMS + 1); left && !body->failed; left--)
		decode(feature, body);
}

int dump_feature_check_format(struct reader body, const char *name, struct hc_error *error)
{
	const char *magic = reader_string(&body);
	unsigned long format =
		has_prefix(magic, MAGIC_STEM) ? strtoul(magic + strlen(MAGIC_STEM), NULL, 10) : 0;

	if (format <= 1)
		return 0;
	return error_set(error, ENOTSUP,
			 "%s has dump format %lu, and this hindcast reads up to format 1; use a "
			 "newer hindcast",
			 name, format);
}

bool dump_feature_decode(struct dump_feature *feature, struct reader body)
{
	if (strcmp(reader_string(&body), MAGIC) != 0)
		return false;
	decode_list(feature, &body, decode_string);
	decode_list(feature, &body, decode_loss);
	decode_list(feature, &body, decode_place);
	if (!body.failed && !feature->failed)
		return true;
	dump_feature_free(feature);
	return false;
}
