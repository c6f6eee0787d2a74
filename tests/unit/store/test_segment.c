#include "unit/store/recording.h"

#include "store/block.h"
#include "store/segment_writer.h"

enum {
	BLOCKS = 3
};

/* Writes "file", from seconds that lie `stride` apart, and returns what went in. */
static struct tally write_segment(int seconds, int stride, int16_t cpus, int count,
				  struct buffer *bytes)
{
	AUTO_CLOSE int file = creat("file", 0600);
	struct segment_writer *writer = segment_writer_new(file, "file", UINT64_MAX, NULL);
	struct tally tally = { 0 };

	for (int second = 0; second < seconds; second++) {
		AUTO_CHUNK struct chunk *chunk = make_second(second * stride, cpus, count);

		tally_chunk(chunk, &tally, NULL);
		assert_int_equal(segment_writer_add(chunk, writer, NULL), 0);
	}
	assert_int_equal(segment_writer_finish(writer, NULL), 0);
	segment_writer_free(writer);
	assert_int_equal(file_read(AT_FDCWD, "file", SIZE_MAX, bytes, NULL), 0);
	return tally;
}

/* How many whole blocks lie before `offset`. */
static size_t blocks_before(const struct buffer *bytes, size_t offset)
{
	struct block_header header;
	size_t count = 0;

	for (size_t end = sizeof(struct segment_header);; count++) {
		memcpy(&header, bytes->data + end, sizeof(header));
		end += sizeof(header) + header.packed_size;
		if (end > offset)
			return count;
	}
}

static void a_sample_takes_under_ten_bytes_in_a_few_blocks(UNUSED void **state)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct tally written = write_segment(100, 1, 8, 99, &bytes);
	struct tally read = tally_all("file");

	assert_int_equal(read.digest, written.digest);
	assert_int_equal(read.chunks, 2);
	assert_in_range(bytes.size, 1, 10 * written.samples);
}

static void gaps_are_kept(UNUSED void **state)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	size_t count;

	write_segment(BLOCKS, 10, 1, 1, &bytes);

	struct store *store = must_open("file");
	const struct store_span *spans = store_spans(store, &count);

	assert_int_equal(count, BLOCKS);
	assert_int_equal(spans[1].since, at(10));
	assert_int_equal(spans[1].until, at(11));
	assert_int_equal(store_size(store), bytes.size);
	assert_int_equal(tally_range(store, at(5), at(15), 0).samples, 1);
}

static void a_cut_at_any_byte_keeps_the_blocks_before_and_says_so(UNUSED void **state)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	write_segment(BLOCKS, 2, 1, 1, &bytes);
	for (size_t size = bytes.size - 1; size >= sizeof(struct segment_header); size--) {
		assert_int_equal(truncate("file", (off_t)size), 0);

		struct tally read = tally_all("file");

		assert_int_equal(read.samples, blocks_before(&bytes, size));
		assert_int_equal(read.damaged, 1);
	}
}

static void a_flipped_bit_costs_one_block_and_says_when(UNUSED void **state)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	uint64_t seed = 1;

	write_segment(BLOCKS, 2, 1, 1, &bytes);
	for (size_t offset = strlen(SEGMENT_MAGIC); offset < bytes.size; offset++) {
		char bit = (char)(1 << random_below(&seed, 8));
		int64_t block = (int64_t)blocks_before(&bytes, offset);
		bool in_chunk = offset >= sizeof(struct segment_header) && block < BLOCKS;

		bytes.data[offset] ^= bit;
		scratch_write("file", bytes.data, bytes.size);
		bytes.data[offset] ^= bit;

		struct tally read = tally_all("file");

		assert_int_equal(read.samples, BLOCKS - in_chunk);
		assert_int_equal(read.damaged, 1);
		if (block == 1) {
			assert_in_range(read.last_loss.since, at(1), at(2));
			assert_in_range(read.last_loss.until, at(3), at(4));
		}
	}
}

static void an_unknown_kind_of_block_is_skipped(UNUSED void **state)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	write_segment(BLOCKS, 2, 1, 1, &bytes);

	struct block_header *first = (void *)(bytes.data + sizeof(struct segment_header));

	first->kind = 99;
	block_header_finish(first);
	scratch_write("file", bytes.data, bytes.size);
	assert_int_equal(tally_all("file").samples, BLOCKS - 1);
	assert_int_equal(tally_all("file").damaged, 0);
}

static void a_newer_format_and_a_strange_file_are_refused_by_name(UNUSED void **state)
{
	struct segment_header header = { SEGMENT_MAGIC, .version = 2 };
	struct hc_error error;

	header.checksum = (uint32_t)XXH3_64bits(&header, 12);
	scratch_write("new", &header, sizeof(header));
	assert_null(store_open("new", &error));
	assert_contains(error.message, "new has store format 2");
	scratch_write("text", "not a segment", 13);
	assert_null(store_open("text", &error));
	assert_contains(error.message, "text is not a hindcast store");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_sample_takes_under_ten_bytes_in_a_few_blocks),
		scratch_test(gaps_are_kept),
		scratch_test(a_cut_at_any_byte_keeps_the_blocks_before_and_says_so),
		scratch_test(a_flipped_bit_costs_one_block_and_says_when),
		scratch_test(an_unknown_kind_of_block_is_skipped),
		scratch_test(a_newer_format_and_a_strange_file_are_refused_by_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
