#include "fleet/batch_readings.h"

#include <stdio.h>

#include "analysis/readings/tally_scan.h"

struct stepper {
	struct builder *builder;
	/* The labels of the rows of this step and of the one before, sent or not. */
	struct row_set current;
	struct row_set previous;
	int64_t previous_until;
};

enum measure_column {
	MEASURES,
	UNITS,
	MEASURE_FLAGS,
	AMOUNTS,
	AMOUNT_FLAGS,
	MEASURE_COLUMN_COUNT
};

/* One host's caches are not another's, so only their sum is shipped. */
static bool is_shipped(const struct tally *tally, size_t node, size_t column)
{
	return tally_at(tally, node, column)->watched && tally->columns.items[column].domain == 0;
}

/* What was read, before the tally worked out the other of self and total. */
static uint64_t amount_of(const struct tally_column *column, const struct tally_value *value)
{
	return column->flags & (CHUNK_MEASURE_INCLUSIVE | CHUNK_MEASURE_WHOLE) ? value->total
									       : value->self;
}

static void put_item(const struct tally_column *column, const struct tally_value *value,
		     enum measure_column part, struct buffer *label)
{
	if (part == MEASURES)
		wire_put_text(label, column->name);
	else if (part == AMOUNTS)
		buffer_put_u64(label, amount_of(column, value));
	else if (part == AMOUNT_FLAGS)
		wire_put_u8(label, (value->scaled ? CHUNK_READING_SCALED : 0) |
					   (value->partial ? CHUNK_READING_MISSING : 0));
	else
		wire_put_u8(label, part == UNITS ? column->unit : column->flags);
}

static bool has_peak_item(const struct tally_value *value)
{
	return value->has_peak && value->peak > value->total;
}

static void put_peak_item(const struct tally_column *column, const struct tally_value *value,
			  enum measure_column part, struct buffer *label)
{
	char name[128];
	struct tally_value peak = *value;

	snprintf(name, sizeof(name), "%s" FLEET_PEAK_SUFFIX, column->name);
	peak.total = value->peak;
	put_item(&(struct tally_column){ name, column->unit, column->flags | FLEET_PEAK_FLAG, 0 },
		 &peak, part, label);
}

/* Returns whether the node was idle: it has levels, but counted nothing. */
static bool put_measures(const struct tally *tally, size_t node, struct buffer *label)
{
	const struct tally_column *columns = tally->columns.items;
	size_t count = 0;
	bool idle = true;

	for (size_t i = 0; i < tally->columns.count; i++) {
		const struct tally_value *value = tally_at(tally, node, i);

		count += is_shipped(tally, node, i) + has_peak_item(value);
		idle &= columns[i].flags & CHUNK_MEASURE_LEVEL ||
			amount_of(&columns[i], value) == 0;
	}
	for (enum measure_column part = 0; part < MEASURE_COLUMN_COUNT; part++) {
		buffer_put_varint(label, count);
		for (size_t i = 0; i < tally->columns.count; i++)
			if (is_shipped(tally, node, i))
				put_item(&columns[i], tally_at(tally, node, i), part, label);
		for (size_t i = 0; i < tally->columns.count; i++)
			if (has_peak_item(tally_at(tally, node, i)))
				put_peak_item(&columns[i], tally_at(tally, node, i), part, label);
	}
	return idle;
}

static void add_node(struct stepper *stepper, const struct tally *tally, size_t index)
{
	struct builder *builder = stepper->builder;
	const struct tally_node *node = &tally->nodes.items[index];
	const char *names[] = { node->path, node->container_id, node->container, node->pod,
				node->unit };
	int64_t time = tally->coverage.since;

	for (size_t i = 0; i < LENGTH(names); i++)
		wire_put_text(&builder->label, names[i]);
	buffer_put_u64(&builder->label, node->id);
	buffer_put_u32(&builder->label, (uint32_t)node->pid);
	wire_put_u8(&builder->label, node->ended);

	bool idle = put_measures(tally, index, &builder->label);
	uint32_t labels[SUM_LABELS] = { builder_take_label(builder) };
	bool is_news = !idle || row_set_find(&stepper->previous, labels) == ROW_NONE;

	builder->failed |= row_set_intern(&stepper->current, labels) == ROW_NONE;
	if (time >= step_floor(builder->request->since) &&
	    (is_news || time % FLEET_FULL_READING_NS == 0))
		builder_sum(builder, FLEET_READINGS, time, labels);
}

static int add_step(const struct tally *tally, void *context, struct hc_error *error)
{
	struct stepper *stepper = context;
	struct row_set spare = stepper->previous;
	uint32_t origin = stepper->builder->origin;

	stepper->previous = stepper->current;
	stepper->current = spare;
	row_set_clear(&stepper->current);
	if (stepper->previous_until != tally->coverage.since)
		row_set_clear(&stepper->previous);
	stepper->previous_until = tally->coverage.until;
	builder_set_origin_at(stepper->builder, tally->coverage.since);
	for (size_t node = 0; node < tally->nodes.count; node++)
		add_node(stepper, tally, node);
	stepper->builder->origin = origin;
	return stepper->builder->failed ? error_memory(error) : 0;
}

static void stepper_free(void *state)
{
	struct stepper *stepper = state;

	row_set_free(&stepper->current);
	row_set_free(&stepper->previous);
}

void builder_scan_readings(struct scan *scan, struct builder *builder)
{
	static const struct analysis analysis = { sizeof(struct stepper), .free = stepper_free };
	const struct batch_request *request = builder->request;
	struct selection selection = { .since = step_floor(request->since) - FLEET_STEP_NS,
				       .until = request->until };
	struct row_set labels = row_set_make(sizeof(uint32_t), sizeof(uint32_t));
	struct scan_entry *entry = scan_add(scan, &analysis, &selection, NULL,
					    &(struct stepper){ builder, labels, labels, 0 });

	if (entry)
		tally_scan_steps(scan, &selection, FLEET_STEP_NS, add_step, entry->state);
}
