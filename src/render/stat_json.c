#include "analysis/readings/ratios.h"
#include "render/answer.h"
#include "render/stat.h"

static const char *unit_name(enum chunk_unit unit)
{
	if (unit == CHUNK_UNIT_NANOSECONDS)
		return "ns";
	return unit == CHUNK_UNIT_BYTES ? "bytes" : "count";
}

static void put_number(struct json *json, const char *name, bool known, uint64_t number)
{
	if (known)
		json_put_unsigned(json, name, number);
	else
		json_put_null(json, name);
}

static void begin_row(struct json *json, const struct tally *tally, const struct tally_node *node,
		      const char *event, const char *unit)
{
	json_begin_object(json, NULL);
	if (tally->by_host)
		json_put_text(json, "host", node->host);
	json_put_text(json, "cgroup", node->path);
	put_number(json, "id", node->id, node->id);
	if (node->pid)
		json_put_signed(json, "pid", node->pid);
	json_put_text(json, "event", event);
	json_put_text(json, "unit", unit);
}

static void end_row(struct json *json, const struct tally_node *node, bool scaled, bool partial)
{
	json_put_bool(json, "scaled", scaled);
	json_put_bool(json, "partial", partial);
	json_put_bool(json, "ended", node->ended);
	json_end_object(json);
}

static void put_values(struct json *json, const struct tally *tally, size_t index)
{
	const struct tally_node *node = &tally->nodes.items[index];

	for (size_t at = 0; at < tally->columns.count; at++) {
		const struct tally_column *column = &tally->columns.items[at];
		const struct tally_value *value = tally_at(tally, index, at);

		if (!value->watched)
			continue;
		begin_row(json, tally, node, column->name, unit_name(column->unit));
		if (column->domain)
			json_put_unsigned(json, "domain", column->domain - 1);
		put_number(json, "self", value->has_self, value->self);
		put_number(json, "total", value->has_total, value->total);
		put_number(json, "peak", value->has_peak, value->peak);
		end_row(json, node, value->scaled, value->partial);
	}
}

static void put_ratio(struct json *json, const struct tally *tally, size_t index,
		      const struct ratio *ratio)
{
	struct ratio_value value = ratio_at(tally, index, ratio);

	if (!value.watched)
		return;
	begin_row(json, tally, &tally->nodes.items[index], ratio->name, "ratio");
	json_put_real(json, "self", value.self);
	json_put_real(json, "total", value.total);
	json_put_null(json, "peak");
	end_row(json, &tally->nodes.items[index], value.scaled, value.partial);
}

int stat_print_json(const struct tally *tally, FILE *stream, struct hc_error *error)
{
	struct json json = { .stream = stream };
	struct ratio ratios[MOST_RATIOS];
	size_t ratio_count = ratios_find(tally, ratios);

	json_begin_object(&json, NULL);
	answer_put_json(&json, &tally->coverage);
	json_begin_array(&json, "rows");
	for (size_t node = 0; node < tally->nodes.count; node++) {
		put_values(&json, tally, node);
		for (size_t index = 0; index < ratio_count; index++)
			put_ratio(&json, tally, node, &ratios[index]);
	}
	json_end_array(&json);
	json_end_object(&json);
	return json_finish(&json, error);
}
