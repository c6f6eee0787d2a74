#include <zstd.h>

#include "unit/perfdata/pipe_form.h"
#include "unit/scratch.h"

#include "base/units.h"
#include "capture/event.h"

#define SAMPLE_SIZE 40

struct seen {
	uint64_t samples;
	uint64_t undecoded;
	uint64_t address_sum;
	uint64_t last_time;
	char last_event[32];
};

static int see(const struct hc_record *record, void *context, UNUSED struct hc_error *error)
{
	struct seen *seen = context;

	seen->undecoded += !record->event;
	if (!record->event || record->kind != HC_RECORD_SAMPLE)
		return 0;
	assert_true(record->time >= seen->last_time);
	seen->samples++;
	seen->address_sum += record->sample.address;
	seen->last_time = record->time;
	snprintf(seen->last_event, sizeof(seen->last_event), "%s", record->event->name);
	return 0;
}

/* Fails unless the samples come in order of time. */
static struct seen read_all(const struct perfdata *data)
{
	struct seen seen = { 0 };
	struct hc_error error;

	assert_done(perfdata_read(data, see, &seen, &error) == 0, error);
	return seen;
}

static void put_samples(struct buffer *bytes, uint64_t count, uint64_t first_time, int64_t step)
{
	for (uint64_t i = 0; i < count; i++)
		put_sample(bytes, .address = 1, .time = first_time + i * (uint64_t)step);
}

static void assert_refused(const struct buffer *bytes, const char *why)
{
	struct hc_error error;

	assert_null(open_bytes(bytes->data, bytes->size, &error));
	assert_contains(error.message, why);
}

/* Cuts one zstd stream into records of `piece` bytes, wherever that falls. */
static void put_compressed(struct buffer *bytes, const struct buffer *records, uint32_t type,
			   size_t piece)
{
	size_t room = ZSTD_compressBound(records->size);
	AUTO_FREE char *packed = malloc(room);
	size_t size = ZSTD_compress(packed, room, records->data, records->size, 1);

	for (size_t done = 0; done < size; done += piece) {
		size_t length = MIN(piece, size - done);
		size_t start = bytes->size;

		buffer_put(bytes, &(struct perf_event_header){ type, 0, (uint16_t)(8 + length) },
			   8);
		if (type == PERFDATA_COMPRESSED2)
			buffer_put_u64(bytes, length);
		buffer_put(bytes, packed + done, length);
		if (type == PERFDATA_COMPRESSED2)
			synthesis_end(bytes, start);
	}
}

/* The file form, by our own writer. */
static struct buffer file_of(const struct buffer *records, int zstd_level, bool finished)
{
	AUTO_CLOSE int file = memfd_create("written", MFD_CLOEXEC);
	struct perf_event_attr attr = clock_attr();
	struct perfdata_output_event event = { &attr, "ticks", &(uint64_t){ EVENT_ID }, 1, 0 };
	struct perfdata_output output = { file, "written", false, zstd_level, &event, 1 };
	struct hc_error error;
	struct perfdata_writer *writer = perfdata_writer_new(&output, &error);
	struct buffer bytes = { 0 };

	assert_done(writer, error);
	describe_host(writer);
	assert_done(perfdata_write_parts(writer, NULL,
					 &(struct iovec){ records->data, records->size }, 1,
					 &error) == 0,
		    error);
	assert_done(!finished || perfdata_writer_finish(writer, &error) == 0, error);
	perfdata_writer_free(writer);
	lseek(file, 0, SEEK_SET);
	assert_done(file_read_rest(file, "written", GIB, &bytes, &error) == 0, error);
	return bytes;
}

static void rings_dumped_whole_and_backward_come_out_in_order(UNUSED void **state)
{
	AUTO_BUFFER struct buffer bytes = pipe_of(clock_attr());

	for (uint64_t cpu = 0; cpu < 4; cpu++) {
		put_samples(&bytes, 20000, cpu % 2 ? 1000000 + cpu : 1 + cpu, cpu % 2 ? -50 : 50);
		synthesise_round(&bytes);
	}

	AUTO_PERFDATA struct perfdata *data = must_open(&bytes);

	for (int pass = 0; pass < 2; pass++)
		assert_int_equal(read_all(data).address_sum, 80000);
	assert_int_equal(perfdata_summary(data)->first_time, 1);
	assert_int_equal(perfdata_summary(data)->last_time, 1000003);
	assert_null(perfdata_summary(data)->damage);
}

static int see_in_file_order(const struct hc_record *record, void *next,
			     UNUSED struct hc_error *error)
{
	assert_int_equal(record->sample.address, (*(uint64_t *)next)++);
	return 0;
}

static void equal_times_and_no_times_keep_the_order_written(UNUSED void **state)
{
	for (int timed = 0; timed < 2; timed++) {
		struct perf_event_attr attr = clock_attr();
		uint64_t next = 0;

		attr.sample_type &= timed ? UINT64_MAX : ~(uint64_t)PERF_SAMPLE_TIME;

		AUTO_BUFFER struct buffer bytes = pipe_of(attr);

		for (uint64_t i = 0; i < 10000; i++)
			put_sample(&bytes, .address = i, .time = 5);

		AUTO_PERFDATA struct perfdata *data = must_open(&bytes);

		assert_int_equal(perfdata_read(data, see_in_file_order, &next, NULL), 0);
		assert_int_equal(next, 10000);
	}
}

static void any_attr_size_is_read(UNUSED void **state)
{
	static const uint32_t sizes[] = { 64, 80, 136, 144, 1024 };

	for (size_t i = 0; i < LENGTH(sizes); i++) {
		struct perf_event_attr attr = clock_attr();

		attr.size = sizes[i];

		AUTO_BUFFER struct buffer bytes = pipe_of(attr);

		attr.config = PERF_COUNT_SW_PAGE_FAULTS;
		put_event(&bytes, attr, 12);
		put_sample(&bytes, .id = 12, .time = 1);

		AUTO_PERFDATA struct perfdata *data = must_open(&bytes);

		assert_string_equal(read_all(data).last_event, "page-faults");
	}
}

static void unknown_and_unaligned_records_and_their_blobs_are_passed_over(UNUSED void **state)
{
	AUTO_BUFFER struct buffer bytes = pipe_of(clock_attr());

	buffer_put(&bytes, &(struct perf_event_header){ 200, 0, 11 }, 8);
	buffer_put_zeros(&bytes, 3);
	put_sample(&bytes, .address = 1, .time = 1);
	buffer_put(&bytes, &(struct perf_event_header){ PERFDATA_AUXTRACE, 0, 16 }, 8);
	buffer_put_u64(&bytes, MIB);
	buffer_put_zeros(&bytes, MIB);
	put_sample(&bytes, .address = 2, .time = 2);
	buffer_put(&bytes, &(struct perf_event_header){ PERFDATA_TRACING_DATA, 0, 12 }, 8);
	buffer_put_u32(&bytes, 8);
	buffer_put(&bytes, "formats", 8);
	put_sample(&bytes, .address = 4, .time = 3);

	AUTO_PERFDATA struct perfdata *data = must_open(&bytes);
	struct reader formats = perfdata_feature(data, FEATURE_TRACING_DATA);

	assert_int_equal(read_all(data).address_sum, 7);
	assert_string_equal(reader_string(&formats), "formats");
	assert_null(perfdata_summary(data)->damage);
}

static void records_may_straddle_compressed_ones_of_either_kind(UNUSED void **state)
{
	static const uint32_t types[] = { PERFDATA_COMPRESSED, PERFDATA_COMPRESSED2 };
	AUTO_BUFFER struct buffer records = { 0 };

	put_samples(&records, 30000, 1000000, -7);
	for (size_t i = 0; i < LENGTH(types); i++) {
		AUTO_BUFFER struct buffer bytes = pipe_of(clock_attr());

		put_sample(&bytes, .address = 1, .time = 900000);
		put_compressed(&bytes, &records, types[i], 1001);
		put_sample(&bytes, .address = 1, .time = 5);

		AUTO_PERFDATA struct perfdata *data = must_open(&bytes);

		assert_int_equal(read_all(data).address_sum, 30002);
		assert_null(perfdata_summary(data)->damage);
	}
}

static void a_real_pipe_can_be_read_twice(UNUSED void **state)
{
	AUTO_BUFFER struct buffer bytes = pipe_of(clock_attr());
	struct hc_error error;
	int ends[2];

	put_samples(&bytes, 50, 100, -1);
	assert_int_equal(pipe(ends), 0);
	assert_int_equal(file_write(ends[1], bytes.data, bytes.size), 0);
	close(ends[1]);

	AUTO_PERFDATA struct perfdata *data = perfdata_open(ends[0], "a pipe", NULL, &error);

	close(ends[0]);
	assert_done(data, error);
	assert_int_equal(read_all(data).samples + read_all(data).samples, 100);
}

struct listener {
	struct progress_listener progress_listener;
	uint64_t done;
	uint64_t total;
	int calls;
};

static void note_progress(struct progress_listener *progress_listener, uint64_t done,
			  uint64_t total)
{
	struct listener *listener = (struct listener *)progress_listener;

	assert_in_range(done, listener->done + 1, total);
	*listener = (struct listener){ *progress_listener, done, total, listener->calls + 1 };
}

static void a_progress_listener_follows_the_opening_to_the_last_byte(UNUSED void **state)
{
	AUTO_BUFFER struct buffer bytes = pipe_of(clock_attr());
	AUTO_CLOSE int file = memfd_create("perf.data", MFD_CLOEXEC);
	struct listener listener = { .progress_listener = { note_progress } };
	struct hc_error error;

	put_samples(&bytes, 100000, 100, 1);
	assert_int_equal(file_write(file, bytes.data, bytes.size), 0);

	AUTO_PERFDATA struct perfdata *data =
		perfdata_open(file, "long", &listener.progress_listener, &error);

	assert_done(data, error);
	assert_true(listener.calls > 1);
	assert_int_equal(listener.done, bytes.size);
	assert_int_equal(listener.total, bytes.size);
}

static void the_files_of_a_directory_are_merged(UNUSED void **state)
{
	static const char *const names[] = { "d/data.0", "d/data.7", "d/data.old" };
	AUTO_BUFFER struct buffer records = { 0 };
	struct hc_error error;

	put_samples(&records, 1, 50, 1);

	AUTO_BUFFER struct buffer head = file_of(&records, 0, true);

	scratch_write("d/data", head.data, head.size);
	for (size_t i = 0; i < LENGTH(names); i++) {
		buffer_clear(&records);
		put_samples(&records, 5000, 1 + i, 3);
		scratch_write(names[i], records.data, records.size);
	}

	AUTO_CLOSE int directory = open("d", O_RDONLY | O_CLOEXEC);
	AUTO_PERFDATA struct perfdata *data = perfdata_open(directory, "d", NULL, &error);

	assert_true(perfdata_recognises_directory(directory));
	assert_done(data, error);
	assert_int_equal(read_all(data).samples, 10001);
	assert_string_equal(read_all(data).last_event, "ticks");
}

static void an_unfinished_file_gives_its_records(UNUSED void **state)
{
	AUTO_BUFFER struct buffer records = { 0 };

	put_samples(&records, 5000, 1, 1);
	for (int level = 0; level < 2; level++) {
		AUTO_BUFFER struct buffer bytes = file_of(&records, level, false);
		AUTO_PERFDATA struct perfdata *data = must_open(&bytes);

		assert_int_equal(read_all(data).samples, 5000);
		assert_string_equal(read_all(data).last_event, "cpu-clock");
		assert_string_equal(perfdata_summary(data)->damage, "is unfinished");
	}
}

static void a_file_cut_at_any_byte_gives_exactly_its_whole_records(UNUSED void **state)
{
	AUTO_BUFFER struct buffer records = { 0 };
	struct perfdata_header header;
	struct hc_error error;

	put_samples(&records, 20, 1, 1);

	AUTO_BUFFER struct buffer bytes = file_of(&records, 0, true);

	memcpy(&header, bytes.data, sizeof(header));
	for (size_t size = 0; size < bytes.size; size++) {
		AUTO_PERFDATA struct perfdata *data = open_bytes(bytes.data, size, &error);

		assert_int_equal(data != NULL, size >= header.data.offset);
		if (!data)
			continue;
		assert_int_equal(read_all(data).samples,
				 MIN((size - header.data.offset) / SAMPLE_SIZE, 20));
		assert_contains(perfdata_summary(data)->damage, "is cut short");
	}
}

static void damage_ends_the_records_and_strays_are_counted(UNUSED void **state)
{
	AUTO_BUFFER struct buffer bytes = pipe_of(clock_attr());

	put_event(&bytes, clock_attr(), 12);
	put_sample(&bytes, .time = 1);
	put_sample(&bytes, .id = 99, .time = 2);
	put_sample(&bytes, .time = UINT64_MAX - 1);
	buffer_put(&bytes, &(struct perf_event_header){ PERF_RECORD_COMM, 0, 8 }, 8);
	put_sample(&bytes, .time = 3);
	buffer_put_zeros(&bytes, 8);
	put_sample(&bytes, .time = 4);

	AUTO_PERFDATA struct perfdata *data = must_open(&bytes);

	assert_int_equal(read_all(data).samples, 2);
	assert_int_equal(read_all(data).undecoded, 1);
	assert_int_equal(perfdata_summary(data)->malformed, 2);
	assert_string_equal(perfdata_summary(data)->damage, "is damaged");
}

static void absurd_input_is_refused_by_name(UNUSED void **state)
{
	AUTO_BUFFER struct buffer events = pipe_of(clock_attr());
	AUTO_BUFFER struct buffer formats = pipe_of(clock_attr());
	AUTO_BUFFER struct buffer bomb = pipe_of(clock_attr());
	AUTO_BUFFER struct buffer zeros = { 0 };
	AUTO_BUFFER struct buffer foreign = { 0 };

	for (uint64_t id = 100; id < 20000; id++)
		put_event(&events, clock_attr(), id);
	assert_refused(&events, "more than 16384 events");

	buffer_put(&formats, &(struct perf_event_header){ PERFDATA_TRACING_DATA, 0, 12 }, 8);
	buffer_put_u32(&formats, UINT32_MAX);
	assert_refused(&formats, "of feature sections");

	buffer_put(&zeros, &(struct perf_event_header){ PERFDATA_AUXTRACE, 0, 16 }, 8);
	buffer_put_u64(&zeros, UINT64_MAX);
	buffer_put_zeros(&zeros, 16 * MIB);
	for (int i = 0; i < 8; i++)
		put_compressed(&bomb, &zeros, PERFDATA_COMPRESSED, 60000);
	assert_refused(&bomb, "inflates to more than");

	buffer_put(&foreign, "2ELIFREP\0\0\0\0\0\0\0\x10", 16);
	assert_refused(&foreign, "byte order");
}

/* The sanitizers judge this one, and see() that the order holds. */
static void corrupt_bytes_are_survived(UNUSED void **state)
{
	AUTO_BUFFER struct buffer records = { 0 };
	uint64_t seed = 3;
	unsigned opened = 0;

	synthesise_comm(&records, STAMP(7, 0), "name", true);
	put_samples(&records, 10, 1, 1);
	for (int round = 0; round < 1000; round++) {
		AUTO_BUFFER struct buffer bytes = file_of(&records, round % 2, true);

		for (int i = 0; i < 4; i++)
			bytes.data[random_below(&seed, bytes.size)] =
				(char)random_below(&seed, 256);

		AUTO_PERFDATA struct perfdata *data = open_bytes(bytes.data, bytes.size, NULL);

		if (data)
			assert_in_range(read_all(data).samples, 0, 11);
		opened += data != NULL;
	}
	assert_in_range(opened, 500, 999);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rings_dumped_whole_and_backward_come_out_in_order),
		cmocka_unit_test(equal_times_and_no_times_keep_the_order_written),
		cmocka_unit_test(any_attr_size_is_read),
		cmocka_unit_test(unknown_and_unaligned_records_and_their_blobs_are_passed_over),
		cmocka_unit_test(records_may_straddle_compressed_ones_of_either_kind),
		cmocka_unit_test(a_real_pipe_can_be_read_twice),
		scratch_test(a_progress_listener_follows_the_opening_to_the_last_byte),
		scratch_test(the_files_of_a_directory_are_merged),
		cmocka_unit_test(an_unfinished_file_gives_its_records),
		cmocka_unit_test(a_file_cut_at_any_byte_gives_exactly_its_whole_records),
		cmocka_unit_test(damage_ends_the_records_and_strays_are_counted),
		cmocka_unit_test(absurd_input_is_refused_by_name),
		cmocka_unit_test(corrupt_bytes_are_survived),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
