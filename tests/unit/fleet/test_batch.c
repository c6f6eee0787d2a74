#include "fleet/batch_build.h"
#include "fleet/wire.h"
#include "sources/store_source.h"
#include "unit/store/append.h"
#include "unit/store/recording.h"

/* EPOCH lies 40 s past a minute. The level rises at 45 s and peaks at 85; the count grows at 65. */
static void add_readings(struct chunk *chunk, int64_t second)
{
	uint32_t cgroup = chunk_add(chunk, cgroups, 1, 2, .path = chunk_add_string(chunk, "/"));
	uint32_t level = chunk_add(chunk, measures, chunk_add_string(chunk, "memory"),
				   CHUNK_UNIT_BYTES, CHUNK_MEASURE_LEVEL | CHUNK_MEASURE_INCLUSIVE);
	uint32_t count = chunk_add(chunk, measures, .name = chunk_add_string(chunk, "faults"));

	chunk_add(chunk, readings, chunk->since, chunk->until, second < 45 ? 100 : 300,
		  .series = chunk_add(chunk, series, at(0), level, .cgroup = cgroup),
		  .peak = second == 85 ? 900 : 0);
	chunk_add(chunk, readings, chunk->since, chunk->until, second == 65 ? 7 : 0,
		  .series = chunk_add(chunk, series, at(0), count, .cgroup = cgroup));
}

static struct store_writer *record(void)
{
	struct hc_error error;
	struct store_writer *writer =
		store_writer_open("store", "store", &(struct store_limits){ GIB, DAY }, &error);

	for (int64_t second = 0; second < 100; second++) {
		struct chunk *chunk = make_second(second, 2, 10);

		chunk->boot_id = chunk_add_string(chunk, "boot");
		add_readings(chunk, second);
		assert_done(append_chunk(writer, chunk, &error) == 0, error);
		chunk_free(chunk);
	}
	return writer;
}

/* All 100 s, in batches of `length` seconds, one after the other. */
static void build(struct batch *whole, int64_t length)
{
	struct hc_error error;
	AUTO_SOURCE struct source *store = store_source_open("store", &error);
	struct sent_stacks sent = { 0 };

	for (int64_t second = 0; second < 100; second += length) {
		struct batch_request request = { store, at(second), at(second + length),
						 .sent = &sent };

		assert_done(batch_build(whole, &request, &error) == 0, error);
	}
	row_set_free(&sent.days);
}

static void rows_depend_on_neither_sealing_nor_the_length_of_batches(void **state UNUSED)
{
	struct store_writer *writer = record();
	AUTO_BATCH struct batch open = { 0 };
	AUTO_BATCH struct batch sealed = { 0 };

	build(&open, 10);
	store_writer_close(writer, NULL);
	build(&sealed, 50);
	for (size_t table = 0; table < FLEET_TABLE_COUNT; table++) {
		assert_true(open.rows[table].size > 0);
		assert_int_equal(open.rows[table].size, sealed.rows[table].size);
		assert_memory_equal(open.rows[table].data, sealed.rows[table].data,
				    open.rows[table].size);
	}
}

/* Appends "SECOND:LEVEL,COUNT ", and any peak as a third number. */
static void describe_reading(struct reader *rows, struct buffer *text)
{
	wire_string(rows);
	reader_u32(rows);
	buffer_printf(text, "%" PRId64 ":", reader_u32(rows) - EPOCH / SECOND);
	reader_u32(rows);
	for (int name = 0; name < 5; name++)
		wire_string(rows);
	reader_bytes(rows, 8 + 4 + 1);
	for (uint64_t names = reader_varint(rows); names > 0; names--)
		wire_string(rows);
	wire_string(rows);
	wire_string(rows);
	for (uint64_t left = reader_varint(rows); left > 0; left--)
		buffer_printf(text, "%" PRIu64 "%s", reader_u64(rows), left > 1 ? "," : " ");
	wire_string(rows);
}

static void an_idle_cgroup_has_a_row_when_it_changes_and_each_minute(void **state UNUSED)
{
	AUTO_BATCH struct batch batch = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };

	store_writer_close(record(), NULL);
	build(&batch, 20);

	const struct buffer *readings = &batch.rows[FLEET_READINGS];

	for (struct reader rows = reader_make(readings->data, readings->size); rows.left;)
		describe_reading(&rows, &text);
	assert_string_equal(buffer_text(&text),
			    "0:100,0 20:100,0 40:300,0 60:300,7 70:300,0 80:300,0,900 90:300,0 ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(rows_depend_on_neither_sealing_nor_the_length_of_batches),
		scratch_test(an_idle_cgroup_has_a_row_when_it_changes_and_each_minute),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
