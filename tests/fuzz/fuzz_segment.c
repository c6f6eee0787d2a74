/* The framing of a segment: headers that lie, damage between them, and a file that is cut short. */
#include <xxhash.h>

#include "history.h"
#include "store/block.h"

/* Whatever begins with a block's magic gets its checksums, the last first, as they may nest. */
static void mend_checksums(char *bytes, size_t size)
{
	struct block_header header;

	for (size_t end = size; end >= sizeof(header); end--) {
		char *start = bytes + end - sizeof(header);

		if (memcmp(start, BLOCK_MAGIC, strlen(BLOCK_MAGIC)) != 0)
			continue;
		memcpy(&header, start, sizeof(header));
		header.packed_checksum =
			XXH3_64bits(bytes + end, MIN(header.packed_size, size - end));
		block_header_finish(&header);
		memcpy(start, &header, sizeof(header));
	}
}

bool fuzz_one(struct reader input)
{
	uint8_t question = reader_u8(&input);
	struct segment_header header = segment_header_make(reader_u8(&input));
	AUTO_BUFFER struct buffer file = { 0 };

	buffer_put(&file, &header, sizeof(header));
	buffer_put(&file, input.next, input.left);
	mend_checksums(file.data, file.size);
	return fuzz_ask(question, fuzz_file(reader_of(&file)));
}

void fuzz_seeds(void)
{
	AUTO_BUFFER struct buffer file = { 0 };
	struct block_header header;

	buffer_put(&file, &(uint8_t){ SEGMENT_HAS_END }, 1);
	for (int second = 0; second < HISTORY_SECONDS; second += 2) {
		struct chunk *chunk = history_second(second);

		require(block_pack(chunk, BLOCK_QUICK, &file, &header, NULL) == 0);
		chunk_free(chunk);
	}
	header = (struct block_header){ .kind = BLOCK_END };
	block_header_finish(&header);
	buffer_put(&file, &header, sizeof(header));
	for (uint8_t question = 0; question < fuzz_question_count; question++)
		fuzz_seed_with(question, &file);
}
