/* The buffer and the reader. */
#include "unit/unit.h"

#include "base/buffer.h"
#include "base/reader.h"

static uint64_t any_number(uint64_t *seed)
{
	uint64_t high = random_below(seed, UINT64_C(1) << 32) << 32;
	uint64_t number = high | random_below(seed, UINT64_C(1) << 32);

	return number >> random_below(seed, 64);
}

static void write_numbers(struct buffer *buffer, int count)
{
	for (uint64_t seed = 1; count > 0; count--) {
		uint64_t number = any_number(&seed);

		buffer_put_varint(buffer, number);
		buffer_put_u32(buffer, (uint32_t)number);
		buffer_put_u64(buffer, number);
		buffer_printf(buffer, "%ju", (uintmax_t)number);
		buffer_put_zeros(buffer, 1);
	}
}

static bool reads_numbers(struct reader *reader, int count)
{
	bool same = true;

	for (uint64_t seed = 1; count > 0; count--) {
		uint64_t number = any_number(&seed);

		same &= reader_varint(reader) == number;
		same &= reader_u32(reader) == (uint32_t)number;
		same &= reader_u64(reader) == number;
		same &= strtoull(reader_string(reader), NULL, 10) == number;
	}
	return same;
}

static void what_a_buffer_took_a_reader_gives_back(void **state UNUSED)
{
	AUTO_BUFFER struct buffer buffer = { 0 };

	write_numbers(&buffer, 5000);

	struct reader reader = reader_make(buffer.data, buffer.size);

	assert_true(reads_numbers(&reader, 5000));
	assert_false(reader.failed);
	assert_int_equal(reader.left, 0);
}

static void input_cut_anywhere_fails_the_reader_and_gives_zeros(void **state UNUSED)
{
	AUTO_BUFFER struct buffer buffer = { 0 };

	write_numbers(&buffer, 10);
	for (size_t size = 1; size < buffer.size; size++) {
		AUTO_FREE char *exact = memcpy(malloc(size), buffer.data, size);
		struct reader reader = reader_make(exact, size);

		reads_numbers(&reader, 10);
		assert_true(reader.failed);
		assert_int_equal(reader_u8(&reader), 0);
	}
}

static void sizes_that_overflow_or_overrun_fail(void **state UNUSED)
{
	static const char endless[16] = "\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80";
	struct reader items = reader_make(endless, sizeof(endless));
	struct reader varint = items;
	struct reader whole = items;
	struct reader part = reader_part(&whole, 3);

	assert_null(reader_items(&items, UINT64_C(1) << 61, 8));
	reader_varint(&varint);
	reader_u32(&part);
	assert_true(items.failed && varint.failed && part.failed);
	assert_int_equal(whole.left, 13);
	assert_true(reader_part(&whole, 14).failed);
}

static void a_failed_buffer_takes_nothing_until_cleared(void **state UNUSED)
{
	AUTO_BUFFER struct buffer buffer = { 0 };

	buffer_put(&buffer, "kept", 4);
	assert_null(buffer_reserve(&buffer, SIZE_MAX));
	buffer_put(&buffer, "more", 4);
	assert_int_equal(buffer.size, 4);
	assert_string_equal(buffer_text(&buffer), "");
	buffer_clear(&buffer);
	buffer_printf(&buffer, "%d", 12);
	assert_string_equal(buffer_text(&buffer), "12");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_a_buffer_took_a_reader_gives_back),
		cmocka_unit_test(input_cut_anywhere_fails_the_reader_and_gives_zeros),
		cmocka_unit_test(sizes_that_overflow_or_overrun_fail),
		cmocka_unit_test(a_failed_buffer_takes_nothing_until_cleared),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
