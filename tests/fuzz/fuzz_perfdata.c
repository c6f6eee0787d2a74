/* perf.data in each form, through replay and every command. */
#include "perfdata_seed.h"

bool fuzz_one(struct reader input)
{
	uint8_t question = reader_u8(&input);

	return fuzz_ask(question, fuzz_file(input));
}

void fuzz_seeds(void)
{
	for (uint8_t question = 0; question < fuzz_question_count; question++) {
		AUTO_BUFFER struct buffer file = { 0 };

		/* No mutation gets far inside zstd, so few are compressed. */
		perfdata_seed(question % 3 == 2, question % 13 == 5, &file);
		fuzz_seed_with(question, &file);
	}
}
