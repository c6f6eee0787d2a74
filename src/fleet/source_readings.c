/* The server's sums of readings, as chunks. Cgroups of one path on different hosts become one. */
#include <inttypes.h>
#include <xxhash.h>

#include "fleet/read.h"
#include "fleet/source.h"

#define CGROUP_COLUMNS                                                                             \
	(COLUMN_BIT(CGROUP) | COLUMN_BIT(CONTAINER_ID) | COLUMN_BIT(CONTAINER) | COLUMN_BIT(POD) | \
	 COLUMN_BIT(UNIT) | COLUMN_BIT(PID))

enum {
	MOST_PARTS = 10000
};

/* Of a series, over the parts of the range. */
struct life {
	uint64_t hash;
	int64_t since; /* not part of the key; 0 once it has ended */
};

struct loader {
	struct fleet_read *read;
	struct filter filter;
	int64_t since; /* the part of the range at hand */
	int64_t until;
	ROW_SET(struct life) lives;
};

static void loader_free(struct loader *loader)
{
	filter_free(&loader->filter);
	row_set_free(&loader->lives.set);
}

/* When the part was last recorded, or 0 if it never was. */
static int64_t recorded_until(const struct loader *loader)
{
	const struct source *source = loader->read->source;

	for (size_t i = source->span_count; i-- > 0;)
		if (source->spans[i].since < loader->until &&
		    source->spans[i].until > loader->since)
			return MIN(source->spans[i].until, loader->until);
	return 0;
}

/*
 * One series of one host. A level is its last row's, which for an idle cgroup may lie before the
 * part, and is over once the series has ended or has missed a full reading.
 */
static void put_series_query(const struct loader *loader, struct buffer *sql)
{
	int64_t since_s = loader->since / SECOND;
	int64_t silent_s =
		(recorded_until(loader) - FLEET_FULL_READING_NS - FLEET_STEP_NS) / SECOND;

	buffer_printf(
		sql,
		"SELECT host, cgroup, pid, measure_unit, "
		"if(bitAnd(item_flags, %d) != 0, substring(item, 1, length(item) - %zu), item) "
		"AS measure, toUInt8(bitAnd(item_flags, %d)) AS kind, "
		"max(container_id) AS name1, max(container) AS name2, "
		"max(pod) AS name3, max(unit) AS name4, min(place) AS first_place, "
		"bitAnd(kind, %d) != 0 AS is_level, "
		"(argMax(ended, time) != 0 OR toUInt32(max(time)) < %" PRId64 ") AS gone, "
		"toUInt32(max(time)) >= %" PRId64 " AS is_current, "
		"if(is_level, if(gone, toUInt64(0), argMaxIf(amount, time, item_flags = kind)), "
		"sumIf(amount, toUInt32(time) >= %" PRId64 ")) AS series_amount, "
		"if(is_level, argMax(flags, time), "
		"groupBitOrIf(flags, toUInt32(time) >= %" PRId64 ")) AS series_flags, "
		"greatest(maxIf(amount, toUInt32(time) >= %" PRId64 "), "
		"argMaxIf(amount, time, item_flags = kind AND toUInt32(time) < %" PRId64 ")) "
		"* is_level AS series_peak",
		FLEET_PEAK_FLAG, strlen(FLEET_PEAK_SUFFIX), FLEET_PEAK_FLAG - 1,
		CHUNK_MEASURE_LEVEL, silent_s, since_s, since_s, since_s, since_s, since_s);
	filter_put_from(
		&loader->filter,
		"readings FINAL ARRAY JOIN measures AS item, measure_units AS measure_unit, "
		"measure_flags AS item_flags, amounts AS amount, amount_flags AS flags, "
		"arrayEnumerate(measures) AS place",
		loader->since - FLEET_FULL_READING_NS, loader->until, sql);
	buffer_printf(sql, " GROUP BY host, cgroup, cgroup_id, pid, measure, measure_unit, kind "
			   "HAVING is_current OR argMax(ended, time) = 0");
}

/* Cgroups that had one path in turn add up, but their peaks do not. */
static void put_host_query(const struct loader *loader, struct buffer *sql)
{
	buffer_printf(sql, "SELECT host, cgroup, pid, measure, measure_unit, kind, "
			   "max(name1) AS host_name1, max(name2) AS host_name2, "
			   "max(name3) AS host_name3, max(name4) AS host_name4, "
			   "min(first_place) AS host_place, sum(series_amount) AS host_amount, "
			   "max(series_peak) AS host_peak, groupBitOr(series_flags) AS host_flags, "
			   "min(gone) AS host_gone FROM (");
	put_series_query(loader, sql);
	buffer_printf(sql, ") GROUP BY host, cgroup, pid, measure, measure_unit, kind");
}

static int ask(const struct loader *loader, struct buffer *reply, struct hc_error *error)
{
	bool by_host = loader->read->want->selection->hosts_apart;
	AUTO_BUFFER struct buffer sql = { 0 };

	buffer_printf(&sql,
		      "SELECT %s, cgroup, max(host_name1), max(host_name2), max(host_name3), "
		      "max(host_name4), pid, measure, measure_unit, kind, sum(host_amount), "
		      "sum(host_peak), groupBitOr(host_flags), min(host_gone) FROM (",
		      by_host ? "host" : "min(host)");
	put_host_query(loader, &sql);
	buffer_printf(
		&sql,
		") GROUP BY %scgroup, pid, measure, measure_unit, kind ORDER BY %s, cgroup, pid, "
		"min(host_place), measure FORMAT RowBinary",
		by_host ? "host, " : "", by_host ? "host" : "min(host)");
	return clickhouse_ask(loader->read->client, &sql, reply, error);
}

/* When the series began, which tells it from one of the same names that has ended. */
static int64_t note_life(struct loader *loader, const struct row_names *names,
			 struct reader measure, bool gone)
{
	bool by_host = loader->read->want->selection->hosts_apart;
	struct reader parts[] = { names->texts[COLUMN_CGROUP], measure, names->texts[COLUMN_HOST] };
	struct life life = { .hash = (uint32_t)names->pid };

	for (size_t i = 0; i < LENGTH(parts) - !by_host; i++)
		life.hash = XXH3_64bits_withSeed(parts[i].next, parts[i].left, life.hash);

	uint32_t row = row_set_intern(&loader->lives.set, &life);

	if (row == ROW_NONE) {
		loader->read->chunk->failed = true;
		return 0;
	}
	life.since = loader->lives.items[row].since ?: loader->since;
	loader->lives.items[row].since = gone ? 0 : life.since;
	return life.since;
}

static void add_reading(struct loader *loader, const struct row_names *names, struct reader *rows)
{
	struct chunk *chunk = loader->read->chunk;
	struct reader name = wire_string(rows);
	struct chunk_measure measure = { .name = wire_add_string(chunk, name),
					 .unit = reader_u8(rows) };
	struct chunk_series series = { .pid = names->pid };
	struct chunk_reading reading = { .since = loader->since, .until = loader->until };

	measure.flags = reader_u8(rows);
	reading.value = reader_u64(rows);
	reading.peak = reader_u64(rows);
	reading.flags = reader_u8(rows);
	series.until = reader_u8(rows) ? loader->until : 0;
	if (measure.unit > CHUNK_UNIT_BYTES)
		reader_fail(rows);
	series.since = note_life(loader, names, name, series.until != 0);
	series.measure = chunk_add_row(chunk, &chunk->measures.set, &measure);
	series.cgroup = row_names_add_cgroup(names, 0, chunk);
	reading.series = chunk_add_row(chunk, &chunk->series.set, &series);
	chunk_add_row(chunk, &chunk->readings.set, &reading);
}

/* A tally keeps apart the trees of different boots. */
static int yield(struct loader *loader, const struct reader *rows, struct hc_error *error)
{
	struct chunk *chunk = loader->read->chunk;

	chunk->since = loader->since;
	chunk->until = loader->until;
	chunk->boot_id = loader->read->want->selection->hosts_apart ? chunk->host : 0;
	return fleet_read_yield(loader->read, rows, error);
}

static int read_part(struct loader *loader, struct hc_error *error)
{
	struct chunk *chunk = loader->read->chunk;
	const struct filter layout = { .needed = COLUMN_BIT(HOST) | CGROUP_COLUMNS };
	AUTO_BUFFER struct buffer reply = { 0 };

	if (ask(loader, &reply, error) < 0)
		return -1;

	struct reader rows = reader_make(reply.data, reply.size);

	while (rows.left) {
		struct row_names names = row_names_read(&rows, &layout);

		if (chunk->readings.count && row_names_need_chunk(&names, chunk) &&
		    yield(loader, &rows, error) < 0)
			return -1;
		chunk->host = wire_add_string(chunk, names.texts[COLUMN_HOST]);
		add_reading(loader, &names, &rows);
	}
	return yield(loader, &rows, error);
}

int fleet_read_readings(struct fleet_read *read, struct hc_error *error)
{
	int64_t step_ns = MIN(read->want->steps.length_ns ?: INT64_MAX, read->until - read->since);
	struct steps steps = steps_from(read->want->steps.length_ns ?: INT64_MAX, read->since);
	CLEANUP(loader_free)
	struct loader loader = {
		.read = read,
		.lives.set = row_set_make(sizeof(struct life), sizeof(uint64_t)),
	};

	if (fleet_check_step(step_ns, error) < 0)
		return -1;
	if ((read->until - read->since) / step_ns > MOST_PARTS)
		return error_set(
			error, E2BIG,
			"a fleet's range is cut into at most %d intervals; give longer ones",
			MOST_PARTS);
	filter_copy(&loader.filter, read->hosts);
	filter_cgroups(&loader.filter, read->want->selection);
	filter_ids(&loader.filter, COLUMN_PID, &read->want->selection->pids);
	for (loader.since = read->since; loader.since < read->until; loader.since = loader.until) {
		loader.until = MIN(step_at_time(steps, loader.since).until, read->until);
		if (recorded_until(&loader) && read_part(&loader, error) < 0)
			return -1;
	}
	return 0;
}
