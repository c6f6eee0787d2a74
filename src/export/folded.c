#include "export/folded.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "render/answer.h"

enum {
	COMM_KEY,
	FRAME_KEY
};

/* Names are escaped before they are grouped: once each, and no two lines come out alike. */
static const char *comm_text(const struct chunk *chunk, uint32_t row, struct buffer *scratch)
{
	text_put_frame(scratch, answer_name(thread_name(chunk, row, NULL)));
	return buffer_text(scratch);
}

static const char *frame_text(const struct chunk *chunk, uint32_t row, struct buffer *scratch)
{
	AUTO_BUFFER struct buffer name = { 0 };

	text_put_frame(scratch, answer_name(frame_name(chunk, row, &name)));
	if (chunk->binaries.items[chunk->frames.items[row].binary].kind == CHUNK_BINARY_KERNEL)
		buffer_put(scratch, "_[k]", 4);
	scratch->failed |= name.failed;
	return buffer_text(scratch);
}

struct profile folded_profile(void)
{
	static const struct key comm = { "comm", KEY_OF_THREAD, KEY_NAME, .text = comm_text };
	static const struct key frame = { "frame", KEY_OF_FRAME, KEY_NAME, .text = frame_text };

	return (struct profile){
		.keys = { .items = { [COMM_KEY] = &comm, [FRAME_KEY] = &frame }, .count = 2 },
		.mode = PROFILE_STACKS,
	};
}

/* The count that a period comes to. Where no rate was fixed, the mean period counts as one. */
static uint64_t count_of(const struct profile *profile, const struct profile_event *event,
			 struct weight weight)
{
	unsigned __int128 period = weight.period;
	uint64_t unit = event->base_period;

	if (strcmp(profile_text(profile, event->name), OFF_CPU_EVENT) == 0)
		unit = MICROSECOND;
	if (unit == 0) {
		period *= event->total.samples;
		unit = event->total.period;
	}
	return unit ? (uint64_t)((period + unit / 2) / unit) : weight.samples;
}

static void put_string(struct buffer *line, const struct profile *profile, int64_t string)
{
	buffer_put(line, profile_text(profile, string),
		   string_pool_length(&profile->strings, (uint32_t)string));
}

static void put_stack(struct buffer *line, const struct profile *profile,
		      const struct profile_row *row)
{
	struct reader stack = profile_stack(profile, row);
	const uint8_t *start = stack.next;

	put_string(line, profile, profile_value(profile, row, COMM_KEY));
	/* From the root, so backwards: only a varint's last byte has its top bit clear. */
	for (size_t end = stack.left, first; end > 0; end = first) {
		for (first = end - 1; first > 0 && start[first - 1] >= 0x80;)
			first--;

		struct reader place = reader_make(start + first, end - first);

		buffer_put(line, ";", 1);
		put_string(
			line, profile,
			profile_place_value(profile, (uint32_t)reader_varint(&place), FRAME_KEY));
	}
}

int folded_print(const struct profile *profile, uint32_t event, FILE *stream,
		 struct hc_error *error)
{
	AUTO_BUFFER struct buffer line = { 0 };
	struct weight so_far = { 0 };
	uint64_t printed = 0;

	array_for_each(row, &profile->rows) {
		if (profile_context_of(profile, row)->event != event)
			continue;
		/* Rounding the running sum, not each line, keeps the total right. */
		so_far.samples += row->self.samples;
		so_far.period += row->self.period;

		uint64_t count = count_of(profile, &profile->events.items[event], so_far) - printed;

		if (count == 0)
			continue;
		printed += count;
		buffer_clear(&line);
		put_stack(&line, profile, row);
		if (line.failed)
			return error_memory(error);
		fwrite(line.data, 1, line.size, stream);
		fprintf(stream, " %" PRIu64 "\n", count);
	}
	return 0;
}
