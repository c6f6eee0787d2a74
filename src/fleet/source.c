/* Opening the source, what it covers and has lost, and the parts that each kind of read uses. */
#include "fleet/source.h"

#include <inttypes.h>

#include "base/units.h"
#include "chunk/plausible.h"
#include "fleet/read.h"

#define RECORDED " AND kind = '" RECORDED_KIND "'"

struct fleet_source {
	struct source source;
	struct clickhouse *client;
	struct filter hosts;        /* exact */
	struct selection selection; /* its patterns are only counted */
	ARRAY(struct store_span) spans;
};

struct row_names row_names_read(struct reader *rows, const struct filter *filter)
{
	struct row_names names = { .pid = 0 };

	for (unsigned column = 0; column < COLUMN_PID; column++)
		if (filter->needed >> column & 1)
			names.texts[column] = wire_string(rows);
	if (filter->needed & COLUMN_BIT(PID))
		names.pid = (int32_t)reader_u32(rows);
	if (filter->needed & COLUMN_BIT(TID))
		names.tid = (int32_t)reader_u32(rows);
	if (filter->needed & COLUMN_BIT(THREAD_FLAGS))
		names.thread_flags = reader_u8(rows);
	return names;
}

uint32_t row_names_add_cgroup(const struct row_names *names, uint64_t id, struct chunk *chunk)
{
	const struct reader *texts = names->texts;
	struct chunk_cgroup cgroup = { .id = id, .hierarchy = 2 };

	cgroup.path = wire_add_string(chunk, texts[COLUMN_CGROUP]);
	cgroup.container_id = wire_add_string(chunk, texts[COLUMN_CONTAINER_ID]);
	cgroup.container = wire_add_string(chunk, texts[COLUMN_CONTAINER]);
	cgroup.pod = wire_add_string(chunk, texts[COLUMN_POD]);
	cgroup.unit = wire_add_string(chunk, texts[COLUMN_UNIT]);
	return chunk_add_row(chunk, &chunk->cgroups.set, &cgroup);
}

bool row_names_need_chunk(const struct row_names *names, const struct chunk *chunk)
{
	struct reader host = names->texts[COLUMN_HOST];
	size_t length = wire_length(host);

	return length != string_pool_length(&chunk->strings, chunk->host) ||
	       (length && memcmp(host.next, chunk_text(chunk, chunk->host), length) != 0);
}

static int check_answer(const struct clickhouse *client, bool is_sound, struct hc_error *error)
{
	if (is_sound)
		return 0;
	return error_set(
		error, EPROTO,
		"%s gave a garbled answer; check that it is ClickHouse, with the tables of "
		"`hindcast fleet init`",
		clickhouse_address(client)->server);
}

int fleet_read_yield(struct fleet_read *read, const struct reader *rows, struct hc_error *error)
{
	bool is_sound = !rows->failed && chunk_check_plausible(read->chunk, NULL) == 0;

	if (check_answer(read->client, is_sound, error) < 0)
		return -1;

	int result = read->chunk->failed ? error_memory(error)
					 : read->visit(read->chunk, read->context, error);

	chunk_clear(read->chunk);
	return result;
}

/* A loss lies in the step where it ended, which may be after the range. */
static int read_losses(struct fleet_source *self, struct fleet_read *read, struct hc_error *error)
{
	AUTO_BUFFER struct buffer statement = { 0 };
	AUTO_BUFFER struct buffer reply = { 0 };

	buffer_printf(&statement, "SELECT kind, min(since_ns), max(until_ns), sum(lost)");
	filter_put_from(&self->hosts, "coverage FINAL", read->since, AFTER_ALL_TIME, &statement);
	buffer_printf(&statement,
		      " AND kind != '" RECORDED_KIND "' AND since_ns < %" PRId64
		      " GROUP BY kind, time ORDER BY time FORMAT RowBinary",
		      read->until);
	if (clickhouse_ask(self->client, &statement, &reply, error) < 0)
		return -1;

	struct reader rows = reader_make(reply.data, reply.size);

	while (rows.left) {
		struct chunk_loss loss = { .kind = wire_add_string(read->chunk,
								   wire_string(&rows)) };

		loss.since = (int64_t)reader_u64(&rows);
		loss.until = (int64_t)reader_u64(&rows);
		loss.count = reader_u64(&rows);
		chunk_add_row(read->chunk, &read->chunk->losses.set, &loss);
	}
	return fleet_read_yield(read, &rows, error);
}

/* One statement for each selector that was given, since all their values together may be too many.
 */
static int read_names(const struct selection *selection, struct fleet_read *read,
		      struct hc_error *error)
{
	for (read->listed = SELECTOR_CGROUP; read->listed < SELECTOR_COUNT; read->listed++) {
		size_t count = read->listed == SELECTOR_PID ? selection->pids.count
			       : read->listed == SELECTOR_TID
				       ? selection->tids.count
				       : selection_patterns(selection, read->listed)->count;

		if ((count || read->listed == SELECTOR_CGROUP) &&
		    fleet_read_samples(read, error) < 0)
			return -1;
	}
	return 0;
}

static int read_fleet(struct source *source, const struct request *request, chunk_visitor *visit,
		      void *context, struct hc_error *error)
{
	struct fleet_source *self = (struct fleet_source *)source;
	const struct want *want = request->wants; /* the only one; see scan_run() */
	struct fleet_read read = {
		self->client, want,        source, &self->hosts, step_floor(want->since),
		want->until,  chunk_new(), visit,  context,      .opened_for = &self->selection
	};
	bool is_for_readings = want->tables == TABLES_READINGS;

	if (!read.chunk)
		return error_memory(error);
	if (is_for_readings) {
		read.since = want->selection->since;
		read.until = want->selection->until;
	}

	int result = read_losses(self, &read, error);

	if (result == 0 && !want->tables)
		result = read_names(&self->selection, &read, error);
	else if (result == 0)
		result = (is_for_readings ? fleet_read_readings : fleet_read_samples)(&read, error);
	chunk_free(read.chunk);
	return result;
}

/* They come in order of their starts. */
static bool add_span(struct fleet_source *self, struct store_span span)
{
	if (self->spans.count == 0)
		return array_append(&self->spans, span);

	struct store_span *last = array_last(&self->spans);

	if (span.since > last->until && !extent_adjoins(last->until, span.since))
		return array_append(&self->spans, span);
	last->until = MAX(last->until, span.until);
	return true;
}

static int add_spans(struct fleet_source *self, struct buffer *statement, struct hc_error *error)
{
	AUTO_BUFFER struct buffer reply = { 0 };

	if (clickhouse_ask(self->client, statement, &reply, error) < 0)
		return -1;

	struct reader rows = reader_make(reply.data, reply.size);

	while (rows.left) {
		struct store_span span = { .since = (int64_t)reader_u64(&rows) };

		span.until = (int64_t)reader_u64(&rows);
		if (span.until > LATEST_TIME)
			reader_fail(&rows);
		else if (span.since > 0 && span.until > span.since && !add_span(self, span))
			return error_memory(error);
	}
	self->source.spans = self->spans.items;
	self->source.span_count = self->spans.count;
	return check_answer(self->client, !rows.failed, error);
}

/* When any of the hosts was recording. If none was in the range, all of time, as one span. */
static int learn_spans(struct fleet_source *self, const struct selection *selection,
		       struct hc_error *error)
{
	AUTO_BUFFER struct buffer statement = { 0 };

	buffer_printf(&statement, "SELECT since_ns, until_ns");
	filter_put_from(&self->hosts, "coverage FINAL", selection->since, selection->until,
			&statement);
	buffer_printf(&statement,
		      RECORDED " GROUP BY since_ns, until_ns ORDER BY since_ns FORMAT RowBinary");
	if (add_spans(self, &statement, error) < 0)
		return -1;
	for (int later = 0; later <= 1 && self->spans.count == 0; later++) {
		buffer_clear(&statement);
		buffer_printf(&statement, "SELECT min(since_ns), max(until_ns)");
		filter_put_from(&self->hosts, "coverage FINAL",
				later ? selection->until : BEFORE_ALL_TIME,
				later ? AFTER_ALL_TIME : selection->since, &statement);
		buffer_printf(&statement, RECORDED " FORMAT RowBinary");
		if (add_spans(self, &statement, error) < 0)
			return -1;
	}
	return 0;
}

/* Leaves each host's recorded time in `times`. */
static int learn_hosts(struct fleet_source *self, const struct selection *selection,
		       struct buffer *times, struct hc_error *error)
{
	struct string_pool *hosts = &self->source.hosts;
	AUTO_BUFFER struct buffer chosen = { 0 };
	AUTO_BUFFER struct buffer others = { 0 };
	AUTO_BUFFER struct buffer statement = { 0 };
	AUTO_BUFFER struct buffer reply = { 0 };

	filter_hosts(&self->hosts, selection);
	buffer_printf(&statement, "SELECT host, " HOST_HASH ", sum(until_ns - since_ns)");
	filter_put_from(&self->hosts, "coverage FINAL", selection->since, selection->until,
			&statement);
	buffer_printf(&statement, RECORDED " GROUP BY host ORDER BY host FORMAT RowBinary");
	if (clickhouse_ask(self->client, &statement, &reply, error) < 0)
		return -1;

	struct reader rows = reader_make(reply.data, reply.size);

	while (rows.left) {
		struct reader name = wire_string(&rows);
		uint64_t hash = reader_u64(&rows);
		uint64_t recorded_ns = reader_u64(&rows);
		AUTO_FREE char *host = strndup(name.left ? (const char *)name.next : "", name.left);

		if (!host)
			return error_memory(error);

		bool wanted = selection_wants_host(selection, host);

		buffer_put_u64(wanted ? &chosen : &others, hash);
		if (!wanted)
			continue;
		buffer_put_u64(times, recorded_ns);
		if (!string_pool_append(hosts, host, strlen(host)))
			return error_memory(error);
	}
	filter_list_hosts(&self->hosts, &chosen, &others);
	return check_answer(self->client, !rows.failed, error);
}

/* One host's gap is none of the fleet's, yet its samples are missing all the same. */
static void mention_short_hosts(struct fleet_source *self, const struct buffer *times)
{
	struct reader each = reader_make(times->data, times->size);
	int64_t whole_ns = 0;
	uint32_t count = 0;
	uint32_t shortest = 0;
	int64_t shortest_ns = INT64_MAX;

	array_for_each(span, &self->spans)
		whole_ns += span->until - span->since;
	for (uint32_t host = 1; each.left; host++) {
		int64_t recorded_ns = (int64_t)reader_u64(&each);

		count += recorded_ns < whole_ns - SECOND;
		if (recorded_ns < shortest_ns) {
			shortest_ns = recorded_ns;
			shortest = host;
		}
	}
	if (count)
		string_pool_printf(
			&self->source.warnings,
			"%u of %u hosts %s shipped only part of the %s recorded; %s has %s", count,
			string_pool_count(&self->source.hosts) - 1, count == 1 ? "has" : "have",
			duration_format(whole_ns).text,
			string_pool_get(&self->source.hosts, shortest),
			duration_format(shortest_ns).text);
}

static void close_fleet(struct source *source)
{
	struct fleet_source *self = (struct fleet_source *)source;

	clickhouse_close(&self->client);
	filter_free(&self->hosts);
	array_free(&self->spans);
	string_pool_free(&source->hosts);
	free(self);
}

struct source *fleet_source_open(const struct clickhouse_options *options,
				 struct selection *selection, struct hc_error *error)
{
	static const struct source_operations operations = { .read = read_fleet,
							     .close = close_fleet };
	struct fleet_source *self = allocate(sizeof(*self), error);
	AUTO_BUFFER struct buffer times = { 0 };

	if (!self)
		return NULL;
	self->source.operations = &operations;
	self->source.step_ns = FLEET_STEP_NS;
	selection->since = step_floor(selection->since);
	selection->until = step_floor(MIN(selection->until, AFTER_ALL_TIME - FLEET_STEP_NS) +
				      FLEET_STEP_NS - 1);

	self->selection = *selection;

	AUTO_SOURCE struct source *source = &self->source;

	if (!(self->client = clickhouse_open(options, error)) ||
	    learn_hosts(self, selection, &times, error) < 0 ||
	    learn_spans(self, selection, error) < 0)
		return NULL;
	mention_short_hosts(self, &times);
	return TAKE(source);
}

int fleet_check_step(int64_t step_ns, struct hc_error *error)
{
	if (step_ns % FLEET_STEP_NS == 0)
		return 0;
	return error_set(
		error, EINVAL,
		"a fleet's history is summed over %s, so it cannot be cut into %s; give a multiple",
		duration_format(FLEET_STEP_NS).text, duration_format(step_ns).text);
}
