#include "resolve/fields.h"

#include "base/suggest.h"
#include "chunk/plausible.h"
#include "resolve/resolver.h"
#include "tracepoints/field_text.h"
#include "tracepoints/probes.h"

enum {
	HINT_BITS = 12,
	MOST_STEPS = PLAUSIBLE_VALUES, /* of one event */
};

struct step {
	const struct field_format *format;
	uint32_t row; /* in the chunk's fields, or 0 */
};

/* The chosen fields of one event. */
struct plan {
	ARRAY(struct step) steps;
};

struct fields {
	struct formats formats;
	bool is_native;
	struct map plans; /* by the address of the event */
	const struct hc_event *last_event;
	struct plan *last_plan;
	struct buffer text;
	uint32_t hints[1 << HINT_BITS]; /* rows of recent values; checked before use */
};

static bool is_named(const struct field_choice *choice, const char *name)
{
	for (size_t i = 0; i < choice->count; i++)
		if (strcmp(choice->names[i], name) == 0)
			return true;
	return false;
}

void field_choice_add(struct field_choice *choice, const char *name)
{
	if (!is_named(choice, name) && choice->count < MOST_CHOSEN_FIELDS)
		choice->names[choice->count++] = name;
}

/* What the events have to offer, to be listed for someone who asked for something else. */
struct offer {
	const struct field_choice *choice;
	struct string_pool names;
	struct string_pool common_names;
};

static void offer_free(struct offer *offer)
{
	string_pool_free(&offer->names);
	string_pool_free(&offer->common_names);
}

static bool consider(struct plan *plan, const struct field_format *format, struct offer *offer)
{
	bool wanted =
		(offer->choice->all && !format->is_common) || is_named(offer->choice, format->name);

	return string_pool_intern(format->is_common ? &offer->common_names : &offer->names,
				  format->name, strlen(format->name)) != ROW_NONE &&
	       (!wanted || plan->steps.count == MOST_STEPS ||
		array_append(&plan->steps, (struct step){ format, 0 }));
}

static bool make_plan(struct fields *fields, const struct hc_event *event, struct offer *offer)
{
	struct plan *plan = calloc(1, sizeof(*plan));

	if (!plan || !map_put(&fields->plans, (uintptr_t)event, plan)) {
		free(plan);
		return false;
	}
	array_for_each(format, &fields->formats.fields)
		if (event->attr.type == PERF_TYPE_TRACEPOINT &&
		    (*format)->event_id == event->attr.config && !consider(plan, *format, offer))
			return false;
	for (size_t i = 0; probe_field(event, i); i++)
		if (!consider(plan, probe_field(event, i), offer))
			return false;
	return true;
}

static int check_name(struct offer *offer, const char *name, struct hc_error *error)
{
	struct suggestion suggestion = { .typed = name };
	AUTO_BUFFER struct buffer choices = { 0 };

	if (string_pool_find(&offer->names, name, strlen(name)) != ROW_NONE ||
	    string_pool_find(&offer->common_names, name, strlen(name)) != ROW_NONE)
		return 0;
	for (uint32_t i = 1; i < string_pool_count(&offer->names); i++) {
		suggestion_offer(&suggestion, string_pool_get(&offer->names, i));
		buffer_printf(&choices, " %s", string_pool_get(&offer->names, i));
	}
	return error_set(error, ENOENT, "none of the events has a field '%s'%s; %s%s", name,
			 suggestion_hint(&suggestion, ""),
			 choices.size ? "choose from" : "only tracepoints and probes have fields",
			 buffer_text(&choices));
}

static int prepare(struct fields *fields, const struct fields_request *request,
		   struct hc_error *error)
{
	CLEANUP(offer_free) struct offer offer = { .choice = request->choice };

	fields->is_native = request->is_native;
	if (formats_read(&fields->formats, request->tracing_data, error) < 0)
		return -1;
	for (size_t i = 0; i < request->event_count; i++)
		if (!make_plan(fields, request->events[i], &offer))
			return error_memory(error);
	for (size_t i = 0; i < request->choice->count; i++)
		if (check_name(&offer, request->choice->names[i], error) < 0)
			return -1;
	return 0;
}

struct fields *fields_new(const struct fields_request *request, struct hc_error *error)
{
	struct fields *fields = calloc(1, sizeof(*fields));

	if (!fields) {
		error_memory(error);
	} else if (prepare(fields, request, error) < 0) {
		fields_free(fields);
		return NULL;
	}
	return fields;
}

void fields_free(struct fields *fields)
{
	if (!fields)
		return;
	map_for_each(entry, &fields->plans) {
		struct plan *plan = entry->value;

		array_free(&plan->steps);
		free(plan);
	}
	map_free(&fields->plans);
	formats_free(&fields->formats);
	buffer_free(&fields->text);
	free(fields);
}

void fields_forget_rows(struct fields *fields)
{
	if (!fields)
		return;
	map_for_each(entry, &fields->plans)
		array_for_each(step, &((struct plan *)entry->value)->steps)
			step->row = 0;
}

/* Failed, if the sample does not hold them. */
static inline struct reader bytes_of(const struct field_format *format,
				     const struct hc_sample *sample)
{
	struct reader payload = reader_make(sample->payload, sample->payload_size);
	struct reader rest = payload;

	if (format->place == PLACE_REGISTERS)
		return probe_register(sample, format->offset);
	reader_bytes(&rest, format->offset);
	if (format->place == PLACE_FIXED)
		return reader_part(&rest, format->size ?: rest.left);

	uint32_t location = reader_u32(&rest);

	if (format->place == PLACE_DYNAMIC && !rest.failed)
		rest = payload;
	reader_bytes(&rest, location & UINT16_MAX);
	return reader_part(&rest, location >> 16);
}

static inline uint64_t number_in(struct reader bytes, bool is_signed)
{
	switch (bytes.left) {
	case 1:
		return is_signed ? (uint64_t)READER_NUMBER(&bytes, int8_t) : reader_u8(&bytes);
	case 2:
		return is_signed ? (uint64_t)READER_NUMBER(&bytes, int16_t) : reader_u16(&bytes);
	case 4:
		return is_signed ? (uint64_t)READER_NUMBER(&bytes, int32_t) : reader_u32(&bytes);
	default:
		return reader_u64(&bytes);
	}
}

static enum chunk_field_kind kind_of(const struct field_format *format)
{
	static const enum chunk_field_kind kinds[] = {
		[SHAPE_UNSIGNED] = CHUNK_FIELD_UNSIGNED,
		[SHAPE_SIGNED] = CHUNK_FIELD_SIGNED,
		[SHAPE_HEXADECIMAL] = CHUNK_FIELD_HEXADECIMAL,
	};

	return format->shape < LENGTH(kinds) ? kinds[format->shape] : CHUNK_FIELD_TEXT;
}

static uint32_t add_value(struct fields *fields, struct chunk *chunk, struct chunk_value *value)
{
	value->text = chunk_add_string(chunk, buffer_text(&fields->text));
	chunk->failed |= fields->text.failed;
	buffer_clear(&fields->text);
	return chunk_add_row(chunk, &chunk->values.set, value);
}

/* Offsets and addresses seldom repeat, so looking for each would cost more than the odd twin. */
static inline uint32_t append_value(struct chunk *chunk, const struct chunk_value *value)
{
	struct chunk_value *added = row_set_append(&chunk->values.set);

	if (added)
		*added = *value;
	chunk->failed |= !added;
	return added ? chunk->values.count - 1 : 0;
}

/* Its words follow from the number, so most values need no more than a look at a hint. */
static inline uint32_t add_number(struct fields *fields, struct chunk *chunk,
				  const struct field_format *format, struct chunk_value *value)
{
	uint64_t place = (uint64_t)value->previous << 40 | (uint64_t)value->field << 28;
	uint32_t *hint = &fields->hints[hash_bits(value->number ^ place, HINT_BITS)];
	const struct chunk_value *known =
		&chunk->values.items[*hint < chunk->values.count ? *hint : 0];

	if (known->number == value->number && known->previous == value->previous &&
	    known->field == value->field && known->thread == value->thread)
		return *hint;
	if (format->shape != SHAPE_SYSCALL && !format->wording)
		return *hint = append_value(chunk, value);
	if (format->shape == SHAPE_SYSCALL)
		field_put_syscall(&fields->text, value->number, fields->is_native);
	else
		field_put_label(&fields->text, format, value->number);
	return *hint = add_value(fields, chunk, value);
}

uint32_t fields_add(struct fields *fields, struct resolver *resolver,
		    const struct hc_record *sample)
{
	struct chunk *chunk = resolver->chunk;
	uint32_t last = 0;

	if (sample->event != fields->last_event)
		fields->last_plan = map_get(&fields->plans, (uintptr_t)sample->event);
	fields->last_event = sample->event;
	array_for_each(step, &fields->last_plan->steps) {
		const struct field_format *format = step->format;
		struct reader bytes = bytes_of(format, &sample->sample);

		if (bytes.failed || !bytes.next)
			continue;
		if (!step->row)
			step->row = chunk_add(chunk, fields,
					      .name = chunk_add_string(chunk, format->name),
					      .kind = kind_of(format));

		struct chunk_value value = { .previous = last, .field = step->row };

		if (format->shape > SHAPE_HEXADECIMAL && format->shape != SHAPE_SYSCALL) {
			field_put_bytes(&fields->text, format, bytes);
			last = add_value(fields, chunk, &value);
			continue;
		}
		value.number = number_in(bytes, format->shape == SHAPE_SIGNED);
		if (format->is_task)
			value.thread = resolver_add_named_thread(resolver, (pid_t)value.number,
								 sample->time);
		last = add_number(fields, chunk, format, &value);
	}
	return last;
}
