#include "symbols/jit/jit_search.h"

#include <string.h>

#include "base/array.h"
#include "base/macros.h"
#include "budget/cpu_budget.h"

#define PART_SIZE (256 * KIB)
#define MAX_FOUND_BYTES (4 * MIB)

/* Lines that overlap many others are slow to sort out. */
#define MAX_FILLING (100 * MILLISECOND)

struct search {
	const struct jit_regions *regions;
	struct code_map *found;
	uint64_t filling_ns;
};

/* The index of the first region that is not below `number`. */
static size_t place_of(const struct jit_regions *regions, uint64_t number)
{
	return partition_point(regions->count, i, regions->numbers[i] < number);
}

void jit_regions_add(struct jit_regions *regions, uint64_t address)
{
	uint64_t number = address >> regions->bits;
	size_t place = place_of(regions, number);

	if (regions->count == JIT_SEARCH_MAX_REGIONS ||
	    (place < regions->count && regions->numbers[place] == number))
		return;
	array_open_gap(regions->numbers, &regions->count, place, sizeof(number));
	regions->numbers[place] = number;
}

static int digit_value(char digit)
{
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	return (digit | ' ') >= 'a' && (digit | ' ') <= 'f' ? (digit | ' ') - 'a' + 10 : -1;
}

/* Takes a hexadecimal number, with or without 0x, and the blanks that must follow it. */
static bool take_number(const char **text, uint64_t *number)
{
	const char *first = *text + ((*text)[0] == '0' && ((*text)[1] | ' ') == 'x' ? 2 : 0);
	const char *next = first;
	uint64_t value = 0;

	for (int digit; (digit = digit_value(*next)) >= 0 && !(value >> 60); next++)
		value = value << 4 | (uint64_t)digit;
	*number = value;
	for (*text = next; **text == ' ' || **text == '\t';)
		++*text;
	return next > first && *text > next;
}

bool jit_line_parse(const char *line, struct code *code)
{
	uint64_t size;

	if (!take_number(&line, &code->start) || !take_number(&line, &size))
		return false;
	code->name = line;
	return *line && *line != '\r' && size &&
	       !__builtin_add_overflow(code->start, size, &code->end);
}

/* Gives the code's name to what it has of the regions, where no later line has given one. */
static bool fill_regions(struct search *search, const struct code *code, size_t first)
{
	const struct jit_regions *regions = search->regions;

	for (size_t i = first;
	     i < regions->count && regions->numbers[i] << regions->bits < code->end; i++) {
		uint64_t start = regions->numbers[i] << regions->bits;
		uint64_t last = start | ((UINT64_C(1) << regions->bits) - 1);
		struct code part = { MAX(start, code->start), MIN(last, code->end - 1) + 1,
				     .name = code->name };

		if (!code_map_fill(search->found, &part))
			return false;
	}
	return true;
}

static bool take_line(struct search *search, char *line)
{
	const struct jit_regions *regions = search->regions;
	struct code code;

	if (!jit_line_parse(line, &code))
		return true;

	size_t first = place_of(regions, code.start >> regions->bits);

	if (first == regions->count || regions->numbers[first] << regions->bits >= code.end)
		return true;

	uint64_t began = clock_monotonic();

	*strchrnul(line, '\r') = '\0';

	bool fits = fill_regions(search, &code, first);

	/* A thread that was preempted is not held to all of that time. */
	search->filling_ns += MIN(clock_monotonic() - began, 100 * MICROSECOND);
	return fits && (search->filling_ns < MAX_FILLING || !regions->bits);
}

/* Takes the lines that begin after a line's end in `text`. Returns how much lies before those. */
static ssize_t take_lines(struct search *search, char *text, size_t size)
{
	/* A writer whose file was truncated under it leaves a hole, so a NUL ends a line too. */
	for (char *hole = memchr(text, '\0', size); hole && hole < text + size; hole++)
		*hole = *hole ?: '\n';
	text[size] = '\0';
	for (char *end; (end = memrchr(text, '\n', size)); *end = '\0') {
		if (!take_line(search, end + 1))
			return -1;
		size = (size_t)(end - text);
		while (size && text[size - 1] == '\n')
			end = text + --size;
	}
	return (ssize_t)size;
}

enum jit_search_outcome jit_search(int file, uint64_t start, uint64_t end,
				   const struct jit_regions *regions, struct code_map *found)
{
	AUTO_FREE char *text = malloc(PART_SIZE + 1);
	struct search search = { regions, found, 0 };
	uint64_t limit = MAX(start, end - MIN(end, JIT_SEARCH_MAX_BYTES));

	found->max_bytes = MAX_FOUND_BYTES;
	while (end > limit) {
		size_t size = MIN(end - limit, PART_SIZE);
		uint64_t offset = end - size;

		if (!text || pread(file, text, size, (off_t)offset) != (ssize_t)size)
			return JIT_SEARCH_FAILED;

		ssize_t rest = take_lines(&search, text, size);

		if (rest < 0 || (offset == start && !take_line(&search, text)))
			return JIT_SEARCH_TOO_WIDE;
		/* The part's first line is read again with its beginning, unless it is endless. */
		end = offset + (offset > limit && (size_t)rest < PART_SIZE / 2 ? (size_t)rest : 0);
	}
	return fill_regions(&search, &(struct code){ 0, UINT64_MAX, .name = "" }, 0)
		       ? JIT_SEARCH_DONE
		       : JIT_SEARCH_TOO_WIDE;
}
