#include "store/summary.h"

#include "base/units.h"
#include "chunk/copier.h"
#include "store/resolution.h"

#define MOST_BYTES (24 * MIB)

struct sample_sum {
	int64_t step;
	uint32_t event;
	uint32_t thread;
	uint64_t stack;
	/* Not part of the key. */
	uint64_t count;
	uint64_t period;
};

struct reading_sum {
	int64_t step;
	uint32_t series;
	uint32_t missing;
	struct chunk_reading reading; /* not part of the key */
};

/* One frame stands for all of a function. Its offset lets debug info name it later. */
struct function {
	uint32_t binary;
	chunk_string symbol;
	uint32_t stack; /* not part of the key */
};

struct summary {
	int64_t step_ns;
	chunk_visitor *put;
	void *context;
	struct chunk *chunk;
	ROW_SET(struct sample_sum) samples;
	ROW_SET(struct reading_sum) readings;
	ROW_SET(struct function) functions;
};

struct summary *summary_new(int64_t step_ns, chunk_visitor *put, void *context)
{
	AUTO_FREE struct summary *summary = malloc(sizeof(*summary));
	struct chunk *chunk = summary ? chunk_new() : NULL;

	if (!chunk)
		return NULL;
	*summary = (struct summary){
		step_ns,
		put,
		context,
		chunk,
		.samples.set =
			row_set_make(sizeof(struct sample_sum), offsetof(struct sample_sum, count)),
		.readings.set = row_set_make(sizeof(struct reading_sum),
					     offsetof(struct reading_sum, reading)),
		.functions.set =
			row_set_make(sizeof(struct function), offsetof(struct function, stack)),
	};
	return TAKE(summary);
}

void summary_free(struct summary *summary)
{
	if (!summary)
		return;
	chunk_free(summary->chunk);
	row_set_free(&summary->samples.set);
	row_set_free(&summary->readings.set);
	row_set_free(&summary->functions.set);
	free(summary);
}

/* The row with this key, borrowed until the next call; or NULL, and the chunk has failed. */
static void *find_or_add(struct summary *summary, struct row_set *set, const void *row)
{
	uint32_t number = row_set_intern(set, row);

	summary->chunk->failed |= number == ROW_NONE;
	return number == ROW_NONE ? NULL : row_set_at(set, number);
}

static int64_t step_of(const struct summary *summary, int64_t time)
{
	time = MIN(time, INT64_MAX - summary->step_ns);
	return time - time % summary->step_ns;
}

static uint32_t copy_thread(struct copier *copier, uint32_t row)
{
	uint32_t *copy = copier_slot(copier, TABLE_THREADS, row);

	if (*copy == ROW_NONE) {
		struct chunk_thread thread = copier->from->threads.items[row];

		thread.tid = -1;
		*copy = copier_add(copier, TABLE_THREADS, &thread);
	}
	return *copy;
}

/* Returns a stack of one frame. The frames' slots hold those, since no frame is copied as it is. */
static uint32_t copy_leaf(struct summary *summary, struct copier *copier, uint32_t stack)
{
	uint32_t row = copier->from->stacks.items[stack].frame;
	const struct chunk_frame *frame = &copier->from->frames.items[row];
	uint32_t *copy = copier_slot(copier, TABLE_FRAMES, row);

	if (*copy != ROW_NONE)
		return *copy;

	struct function nameless = { copier_copy(copier, TABLE_BINARIES, frame->binary),
				     copier_copy(copier, TABLE_STRINGS, frame->symbol), 0 };
	struct function *function =
		frame->symbol ? find_or_add(summary, &summary->functions.set, &nameless)
			      : &nameless;

	if (function && !function->stack) {
		uint32_t leaf = chunk_add(summary->chunk, frames, .offset = frame->offset,
					  .binary = function->binary, .symbol = function->symbol);

		function->stack = chunk_add(summary->chunk, stacks, .frame = leaf);
	}
	return *copy = function ? function->stack : 0;
}

static void add_batch(struct summary *summary, struct copier *copier,
		      const struct chunk_sample *samples, size_t count)
{
	struct sample_sum keys[ROW_SET_BATCH];

	for (size_t index = 0; index < count; index++)
		keys[index] = (struct sample_sum){
			.step = step_of(summary, samples[index].time),
			.event = copier_copy(copier, TABLE_EVENTS, samples[index].event),
			.thread = copy_thread(copier, samples[index].thread),
			.stack = copy_leaf(summary, copier, samples[index].stack),
		};
	row_set_prefetch(&summary->samples.set, keys, sizeof(*keys), count);
	for (size_t index = 0; index < count; index++) {
		struct sample_sum *sum = find_or_add(summary, &summary->samples.set, &keys[index]);

		if (!sum)
			return;
		sum->count += 1 + (uint64_t)samples[index].repeats;
		sum->period += samples[index].period;
	}
}

static void add_samples(struct summary *summary, struct copier *copier)
{
	const struct chunk *chunk = copier->from;

	for (uint32_t row = 0; row < chunk->samples.count; row += ROW_SET_BATCH)
		add_batch(summary, copier, &chunk->samples.items[row],
			  MIN(chunk->samples.count - row, ROW_SET_BATCH));
}

static bool is_level(const struct chunk *chunk, const struct chunk_reading *reading)
{
	return chunk->measures.items[chunk->series.items[reading->series].measure].flags &
	       CHUNK_MEASURE_LEVEL;
}

/* A level's last value stands for the whole of its step, and its highest is kept as the peak. */
static void add_readings(struct summary *summary, struct copier *copier)
{
	array_for_each(reading, &copier->from->readings) {
		uint32_t series = copier_copy(copier, TABLE_SERIES, reading->series);
		struct reading_sum key = { step_of(summary, reading->since),
					   series,
					   reading->flags & CHUNK_READING_MISSING,
					   { .since = reading->since, .series = series } };
		struct reading_sum *sum = find_or_add(summary, &summary->readings.set, &key);

		if (!sum)
			return;
		if (is_level(copier->from, reading)) {
			uint64_t peak =
				MAX(MAX(sum->reading.peak, sum->reading.value), reading->peak);

			sum->reading.peak = peak > reading->value ? peak : 0;
			sum->reading.value = 0;
		}
		sum->reading.value += reading->value;
		sum->reading.until = reading->until;
		sum->reading.flags |= reading->flags;
	}
}

static int compare_sample_sums(const void *left, const void *right)
{
	const struct sample_sum *a = left;
	const struct sample_sum *b = right;

	return COMPARE(a->step, b->step) ?: COMPARE(a->thread, b->thread) ?:
					    COMPARE(a->stack, b->stack) ?: COMPARE(a->event, b->event);
}

static int compare_reading_sums(const void *left, const void *right)
{
	const struct chunk_reading *a = &((const struct reading_sum *)left)->reading;
	const struct chunk_reading *b = &((const struct reading_sum *)right)->reading;

	return COMPARE(a->since, b->since) ?: COMPARE(a->series, b->series);
}

int summary_flush(struct summary *summary, struct hc_error *error)
{
	struct chunk *chunk = summary->chunk;

	if (!chunk->until)
		return 0;
	array_sort(&summary->samples, compare_sample_sums);
	array_for_each(sum, &summary->samples)
		chunk_add_sum(chunk,
			      (struct chunk_sample){ .time = MIN(MAX(sum->step, chunk->since),
								 sum->step + summary->step_ns - 1),
						     .period = sum->period,
						     .event = sum->event,
						     .thread = sum->thread,
						     .stack = (uint32_t)sum->stack,
						     .cpu = -1 },
			      sum->count);
	array_sort(&summary->readings, compare_reading_sums);
	array_for_each(sum, &summary->readings)
		chunk_add_row(chunk, &chunk->readings.set, &sum->reading);
	chunk->flags = chunk_flags_of_sums(summary->step_ns);

	int result =
		chunk->failed ? error_memory(error) : summary->put(chunk, summary->context, error);

	chunk_clear(chunk);
	row_set_clear(&summary->samples.set);
	row_set_clear(&summary->readings.set);
	row_set_clear(&summary->functions.set);
	return result;
}

static size_t weigh(const struct summary *summary)
{
	return schema_weigh(summary->chunk) + summary->samples.count * sizeof(struct sample_sum) +
	       summary->readings.count * sizeof(struct reading_sum);
}

int summary_add(const struct chunk *chunk, void *context, struct hc_error *error)
{
	struct summary *summary = context;
	AUTO_COPIER struct copier copier = { .to = summary->chunk };

	if (summary->chunk->until &&
	    (weigh(summary) > MOST_BYTES || !chunk_same_recorder(summary->chunk, chunk)) &&
	    summary_flush(summary, error) < 0)
		return -1;
	if (!copier_begin(&copier, chunk))
		return error_memory(error);
	copier_copy_head(&copier);
	schema_for_each(table)
		if (table->in_summary == SUMMARY_KEEPS)
			copier_copy_all(&copier, table->tag);
	/* The sums make something else of threads and frames than the kept rows did. */
	if (!copier_begin(&copier, chunk))
		return error_memory(error);
	add_samples(summary, &copier);
	add_readings(summary, &copier);
	return summary->chunk->failed ? error_memory(error) : 0;
}
