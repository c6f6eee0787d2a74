/* The server's sums of samples, with their stacks, as chunks. */
#include <inttypes.h>
#include <xxhash.h>

#include "base/map.h"
#include "chunk/plausible.h"
#include "fleet/read.h"
#include "fleet/source.h"

enum {
	CHUNK_SUMS = 1 << 16
};

/* The keys that a fleet has, and the columns of each that filter.h knows. */
static const struct {
	const char *name;
	unsigned columns;
} known_keys[] = {
	{ "host", COLUMN_BIT(HOST) },
	{ "cgroup", COLUMN_BIT(CGROUP) },
	{ "container", COLUMN_BIT(CONTAINER) | COLUMN_BIT(CONTAINER_ID) },
	{ "pod", COLUMN_BIT(POD) },
	{ "unit", COLUMN_BIT(UNIT) },
	{ "process", COLUMN_BIT(PROCESS) | COLUMN_BIT(THREAD_FLAGS) },
	{ "comm", COLUMN_BIT(COMM) | COLUMN_BIT(THREAD_FLAGS) },
	{ "pid", COLUMN_BIT(PID) },
	{ "tid", COLUMN_BIT(TID) },
	{ "event", 0 },
	{ "binary", 0 },
	{ "symbol", 0 },
	{ "time", 0 },
};

/* More than a year of a million CPUs. It bounds the rows that a faulty server can ask for. */
#define MOST_IN_A_SUM (UINT64_C(1) << 52)

struct added_stack {
	uint64_t id;
	uint32_t row; /* not part of the key */
};

struct loader {
	struct fleet_read *read;
	struct filter filter;
	bool with_stacks;
	struct buffer sums;
	struct buffer stacks;
	struct map frames;                 /* by a stack's id: its columns, within `stacks` */
	ROW_SET(struct added_stack) added; /* to the chunk at hand */
	ARRAY(uint32_t) calls;             /* the frames of one stack */
	struct chunk_loss missing;
};

static void loader_free(struct loader *loader)
{
	filter_free(&loader->filter);
	buffer_free(&loader->sums);
	buffer_free(&loader->stacks);
	map_free(&loader->frames);
	row_set_free(&loader->added.set);
	array_free(&loader->calls);
}

static int find_key(const char *name)
{
	for (int i = 0; i < (int)LENGTH(known_keys); i++)
		if (strcmp(known_keys[i].name, name) == 0)
			return i;
	return -1;
}

int fleet_check_keys(const struct keys *keys, struct hc_error *error)
{
	for (size_t i = 0; i < keys->count; i++)
		if (find_key(keys->items[i]->name) < 0)
			return error_set(
				error, ENOTSUP,
				"the key '%s' is not shipped to a fleet; ask on the host itself",
				keys->items[i]->name);
	return fleet_check_step(keys->step_ns, error);
}

static void plan_listing(struct filter *filter, const struct fleet_read *read)
{
	static const unsigned columns[SELECTOR_COUNT] = {
		[SELECTOR_CGROUP] = COLUMN_BIT(CGROUP),
		[SELECTOR_CONTAINER] = COLUMN_BIT(CONTAINER) | COLUMN_BIT(CONTAINER_ID),
		[SELECTOR_POD] = COLUMN_BIT(POD),
		[SELECTOR_UNIT] = COLUMN_BIT(UNIT),
		[SELECTOR_PROCESS] = COLUMN_BIT(PROCESS) | COLUMN_BIT(THREAD_FLAGS),
		[SELECTOR_COMM] = COLUMN_BIT(COMM) | COLUMN_BIT(THREAD_FLAGS),
	};

	filter_keep_apart(filter, columns[read->listed]);
	/* Of ids it is enough to know whether any of those given is there. */
	if (read->listed == SELECTOR_PID)
		filter_ids(filter, COLUMN_PID, &read->opened_for->pids);
	if (read->listed == SELECTOR_TID)
		filter_ids(filter, COLUMN_TID, &read->opened_for->tids);
}

static void plan(struct loader *loader)
{
	const struct want *want = loader->read->want;

	filter_copy(&loader->filter, loader->read->hosts);
	if (!want->keys) {
		plan_listing(&loader->filter, loader->read);
		loader->with_stacks = loader->read->listed == SELECTOR_SYMBOL;
		return;
	}
	filter_samples(&loader->filter, want->selection);
	for (size_t i = 0; i < want->keys->count; i++) {
		int key = find_key(want->keys->items[i]->name);

		filter_keep_apart(&loader->filter, key < 0 ? 0 : known_keys[key].columns);
	}
	loader->with_stacks = keys_have(want->keys, KEY_OF_FRAME) || want->selection->symbols.count;
}

/* A sum bears the time of its first step, which lies in the range and in its own part of it. */
static int ask_for_sums(struct loader *loader, struct hc_error *error)
{
	const struct fleet_read *read = loader->read;
	const struct filter *filter = &loader->filter;
	const char *stack = loader->with_stacks ? ", stack" : "";
	struct steps even = steps_make_even(read->want->steps, read->since, read->until);
	AUTO_BUFFER struct buffer sql = { 0 };

	buffer_printf(&sql,
		      "SELECT min(time), sum(sample_count), sum(period), event, event_flags, "
		      "base_period, truncated%s",
		      stack);
	filter_put_selected(filter, &sql);
	filter_put_from(filter, "samples FINAL", read->since, read->until, &sql);
	buffer_printf(&sql, " GROUP BY event, event_flags, base_period, truncated%s", stack);
	filter_put_grouped(filter, &sql);
	if (even.length_ns > FLEET_STEP_NS)
		buffer_printf(&sql, ", intDiv(toInt64(toUInt32(time)) + %" PRId64 ", %" PRId64 ")",
			      even.phase_ns / SECOND, even.length_ns / SECOND);
	else if (even.length_ns)
		buffer_printf(&sql, ", time");
	buffer_printf(&sql, " ORDER BY %smin(time) FORMAT RowBinary",
		      filter->apart & COLUMN_BIT(HOST)    ? "host, "
		      : filter->needed & COLUMN_BIT(HOST) ? "min(host), "
							  : "");
	return clickhouse_ask(read->client, &sql, &loader->sums, error);
}

/* The arrays of one stack, each at its first item. */
struct frames {
	uint64_t depth;
	struct reader texts[3]; /* symbols, binaries and build ids */
	struct reader kinds;
	struct reader offsets;
};

static struct reader read_array(struct reader *rows, uint64_t depth, size_t width)
{
	if (reader_varint(rows) != depth)
		reader_fail(rows);

	struct reader items = *rows;

	if (width)
		reader_items(rows, depth, width);
	for (uint64_t i = 0; !width && i < depth && !rows->failed; i++)
		wire_string(rows);
	return items;
}

static struct frames read_frames(struct reader *rows)
{
	struct frames frames = { .depth = reader_varint(
					 &(struct reader){ rows->next, rows->left, false }) };

	for (size_t i = 0; i < LENGTH(frames.texts); i++)
		frames.texts[i] = read_array(rows, frames.depth, 0);
	frames.kinds = read_array(rows, frames.depth, sizeof(uint8_t));
	frames.offsets = read_array(rows, frames.depth, sizeof(uint64_t));
	return frames;
}

/* After the sums, since a stack is inserted before its samples. */
static int ask_for_stacks(struct loader *loader, struct hc_error *error)
{
	struct fleet_read *read = loader->read;
	AUTO_BUFFER struct buffer sql = { 0 };

	buffer_printf(
		&sql,
		"SELECT id, any(symbols), any(binaries), any(build_ids), any(kinds), any(offsets) "
		"FROM stacks WHERE time >= %" PRId64 " AND time <= %" PRId64
		" AND id GLOBAL IN (SELECT DISTINCT stack",
		read->since / DAY * DAY / SECOND, MIN(read->until, clock_wall() + DAY) / SECOND);
	filter_put_from(&loader->filter, "samples FINAL", read->since, read->until, &sql);
	buffer_printf(&sql, ") GROUP BY id FORMAT RowBinary");
	if (clickhouse_ask(read->client, &sql, &loader->stacks, error) < 0)
		return -1;

	struct reader rows = reader_make(loader->stacks.data, loader->stacks.size);

	while (rows.left) {
		uint64_t id = reader_u64(&rows);

		if (!map_put(&loader->frames, id, (void *)rows.next))
			return error_memory(error);
		read_frames(&rows);
	}
	return rows.failed ? fleet_read_yield(read, &rows, error) : 0;
}

static uint32_t add_frame(struct chunk *chunk, struct frames *frames)
{
	struct chunk_frame frame = { .offset = reader_u64(&frames->offsets) };
	struct chunk_binary binary = { .kind = reader_u8(&frames->kinds) };

	frame.symbol = wire_add_string(chunk, wire_string(&frames->texts[0]));
	binary.path = wire_add_string(chunk, wire_string(&frames->texts[1]));
	binary.build_id = wire_add_string(chunk, wire_string(&frames->texts[2]));
	frame.binary = chunk_add_row(chunk, &chunk->binaries.set, &binary);
	return chunk_add_row(chunk, &chunk->frames.set, &frame);
}

/* The stack's row in the chunk; 0 if the server lacks it. */
static uint32_t add_stack(struct loader *loader, uint64_t id)
{
	struct chunk *chunk = loader->read->chunk;
	uint32_t known = row_set_find(&loader->added.set, &id);
	const char *columns = map_get(&loader->frames, id);
	struct added_stack stack = { id, 0 };

	if (known != ROW_NONE || !columns)
		return known == ROW_NONE ? 0 : loader->added.items[known].row;

	struct reader rows =
		reader_make(columns, (size_t)(loader->stacks.data + loader->stacks.size - columns));
	struct frames frames = read_frames(&rows);

	loader->calls.count = 0;
	for (uint64_t i = 0; i < frames.depth; i++)
		chunk->failed |= !array_append(&loader->calls, add_frame(chunk, &frames));
	for (size_t i = loader->calls.count; i-- > 0;)
		stack.row = chunk_add(chunk, stacks, stack.row, loader->calls.items[i]);
	chunk->failed |= row_set_intern(&loader->added.set, &stack) == ROW_NONE;
	return stack.row;
}

/* Hosts may give one path different containers, so each mix of names is a cgroup of its own. */
static uint32_t add_thread(struct chunk *chunk, const struct row_names *names)
{
	struct chunk_thread thread = { .pid = names->pid,
				       .tid = names->tid,
				       .flags = names->thread_flags };
	uint64_t id = 0;

	for (unsigned column = COLUMN_CONTAINER_ID; column <= COLUMN_UNIT; column++)
		id = XXH3_64bits_withSeed(names->texts[column].next, names->texts[column].left, id);
	thread.comm = wire_add_string(chunk, names->texts[COLUMN_COMM]);
	thread.process = wire_add_string(chunk, names->texts[COLUMN_PROCESS]);
	thread.cgroup = row_names_add_cgroup(names, id, chunk);
	return chunk_add_row(chunk, &chunk->threads.set, &thread);
}

static int yield(struct loader *loader, const struct reader *rows, struct hc_error *error)
{
	struct chunk *chunk = loader->read->chunk;

	if (loader->missing.count) {
		loader->missing.kind = chunk_add_string(chunk, loss_name(LOSS_MISSING_STACKS));
		chunk_add_row(chunk, &chunk->losses.set, &loader->missing);
	}
	chunk->flags = loader->with_stacks ? 0 : CHUNK_SUMMARY;
	chunk->since = MIN(loader->read->since, LATEST_TIME);
	chunk->until = MIN(loader->read->until, LATEST_TIME);
	loader->missing = (struct chunk_loss){ 0 };
	row_set_clear(&loader->added.set);
	return fleet_read_yield(loader->read, rows, error);
}

static int add_sum(struct loader *loader, struct reader *rows, struct hc_error *error)
{
	struct chunk *chunk = loader->read->chunk;
	struct chunk_sample sample = { .time = reader_u32(rows) * SECOND, .cpu = -1 };
	uint64_t count = reader_u64(rows);

	sample.period = reader_u64(rows);

	struct reader event_name = wire_string(rows);
	struct chunk_event event = { .flags = reader_u8(rows) };

	event.base_period = reader_u64(rows);
	sample.flags = reader_u8(rows) ? CHUNK_SAMPLE_TRUNCATED : 0;

	uint64_t stack = loader->with_stacks ? reader_u64(rows) : 0;
	struct row_names names = row_names_read(rows, &loader->filter);

	if (chunk->samples.count &&
	    (chunk->samples.count == CHUNK_SUMS || row_names_need_chunk(&names, chunk)) &&
	    yield(loader, rows, error) < 0)
		return -1;
	chunk->host = wire_add_string(chunk, names.texts[COLUMN_HOST]);
	event.name = wire_add_string(chunk, event_name);
	sample.event = chunk_add_row(chunk, &chunk->events.set, &event);
	sample.thread = add_thread(chunk, &names);
	sample.stack = add_stack(loader, stack);
	if (stack && !sample.stack)
		loader->missing = (struct chunk_loss){ loader->missing.since ?: sample.time,
						       sample.time + FLEET_STEP_NS,
						       .count = loader->missing.count + count };
	chunk_add_sum(chunk, sample, MIN(count, MOST_IN_A_SUM));
	return chunk->failed ? error_memory(error) : 0;
}

int fleet_read_samples(struct fleet_read *read, struct hc_error *error)
{
	CLEANUP(loader_free)
	struct loader loader = {
		.read = read,
		.added.set = row_set_make(sizeof(struct added_stack), sizeof(uint64_t)),
	};

	plan(&loader);
	if (ask_for_sums(&loader, error) < 0 ||
	    (loader.with_stacks && loader.sums.size && ask_for_stacks(&loader, error) < 0))
		return -1;

	struct reader rows = reader_make(loader.sums.data, loader.sums.size);

	while (rows.left)
		if (add_sum(&loader, &rows, error) < 0)
			return -1;
	return yield(&loader, &rows, error);
}
