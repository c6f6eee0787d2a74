#include <sys/mman.h>
#include <zstd.h>

#include "perfdata/reader.h"
#include "perfdata/synthesis.h"
#include "perfdata/writer.h"
#include "unit.h"

enum {
	SAMPLES = 20000,
	ID = 7
};

static const struct perf_event_attr attr = {
	.size = sizeof(attr),
	.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
	.sample_id_all = 1,
};

struct expectation {
	uint64_t seed;
	uint64_t samples;
	bool named;
};

/* Random addresses, so that compression has something that does not shrink. */
static void put_records(struct buffer *records, uint64_t samples)
{
	uint64_t seed = 1;

	synthesise_comm(records, &(struct stamp){ attr.sample_type, ID, 0, 5, 6 }, "eight ch",
			false);
	for (uint64_t time = 1; time <= samples; time++) {
		size_t start = synthesis_begin(records, PERF_RECORD_SAMPLE, 0);
		uint64_t fields[] = { ID, random_below(&seed, UINT64_MAX), 0, time };

		buffer_put(records, fields, sizeof(fields));
		synthesis_end(records, start);
	}
}

static int check_record(const struct hc_record *record, void *context,
			UNUSED struct hc_error *error)
{
	struct expectation *expected = context;

	if (record->kind == HC_RECORD_COMM) {
		expected->named = record->tid == 6 && strcmp(record->comm.name, "eight ch") == 0;
	} else if (record->kind == HC_RECORD_SAMPLE) {
		assert_int_equal(record->time, ++expected->samples);
		assert_int_equal(record->sample.address, random_below(&expected->seed, UINT64_MAX));
	}
	return 0;
}

/* The two parts meet within a record, as those of a ring may. */
static void write_and_read(struct perfdata_output output, uint64_t samples, bool finish)
{
	const struct perfdata_output_event event = { &attr, "ticks", (uint64_t[]){ ID }, 1, 0 };
	AUTO_CLOSE int file = memfd_create("perf.data", MFD_CLOEXEC);
	AUTO_BUFFER struct buffer records = { 0 };
	struct expectation expected = { .seed = 1 };
	struct hc_error error;

	output.descriptor = file;
	output.name = "test";
	output.events = &event;
	output.event_count = 1;
	put_records(&records, samples);

	struct perfdata_writer *writer = perfdata_writer_new(&output, &error);
	struct iovec parts[] = { { records.data, 16 }, { records.data + 16, records.size - 16 } };

	assert_done(writer && perfdata_write_parts(writer, NULL, parts, 2, &error) == 0, error);
	buffer_printf(perfdata_writer_feature(writer, FEATURE_HINDCAST), "late");
	assert_done(!finish || perfdata_writer_finish(writer, &error) == 0, error);
	assert_int_equal(perfdata_writer_size(writer), lseek(file, 0, SEEK_END));
	perfdata_writer_free(writer);
	lseek(file, 0, SEEK_SET);

	struct perfdata *data = perfdata_open(file, "test", NULL, &error);

	assert_done(data && perfdata_read(data, check_record, &expected, &error) == 0, error);
	assert_true(expected.named);
	assert_int_equal(expected.samples, samples);
	assert_int_equal(perfdata_summary(data)->damage == NULL, finish);
	assert_int_equal(perfdata_feature(data, FEATURE_HINDCAST).left,
			 finish && !output.pipe ? strlen("late") : 0);
	perfdata_close(data);
}

static void every_form_reads_back(UNUSED void **state)
{
	for (int form = 0; form < 4; form++) {
		struct perfdata_output output = { .pipe = form & 1, .zstd_level = form & 2 };

		write_and_read(output, SAMPLES, true);
		write_and_read(output, 0, true);
	}
}

static void an_unfinished_file_has_all_its_records_and_says_so(UNUSED void **state)
{
	write_and_read((struct perfdata_output){ 0 }, SAMPLES, false);
	write_and_read((struct perfdata_output){ .zstd_level = 1 }, SAMPLES, false);
}

/* Stretches that shrink and that do not, so that the packer's guesses are wrong both ways. */
static void each_packed_record_is_a_frame_within_bounds(UNUSED void **state)
{
	CLEANUP(packer_free) struct packer packer = { .level = 1 };
	AUTO_BUFFER struct buffer input = { 0 };
	AUTO_FREE char *inflated = malloc(PACKER_MAX_INPUT);
	struct perf_event_header header;
	struct hc_error error;
	uint64_t seed = 1;
	size_t checked = 0;
	size_t largest = 0;

	for (int stretch = 0; stretch < 8; stretch++) {
		for (uint64_t words = random_below(&seed, 40000); words; words--)
			buffer_put_u64(&input, random_below(&seed, UINT64_MAX));
		buffer_put_zeros(&input, random_below(&seed, 4 * PACKER_MAX_INPUT));
	}
	assert_done(packer_pack(&packer, &(struct iovec){ input.data, input.size }, 1, &error) == 0,
		    error);
	for (size_t offset = 0; offset < packer.records.size; offset += header.size) {
		const char *record = packer.records.data + offset;

		memcpy(&header, record, sizeof(header));

		size_t size = ZSTD_decompress(inflated, PACKER_MAX_INPUT, record + sizeof(header),
					      header.size - sizeof(header));

		assert_in_range(size, 1, input.size - checked);
		assert_memory_equal(inflated, input.data + checked, size);
		largest = checked > input.size / 2 ? MAX(largest, size) : 0;
		checked += size;
	}
	assert_int_equal(checked, input.size);
	assert_true(largest > PACKER_MAX_INPUT / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_packed_record_is_a_frame_within_bounds),
		cmocka_unit_test(every_form_reads_back),
		cmocka_unit_test(an_unfinished_file_has_all_its_records_and_says_so),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
