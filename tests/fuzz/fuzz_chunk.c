/* A chunk's bytes, as they are once unpacked. What decodes must encode, merge and sum. */
#include "chunk/merge.h"
#include "chunk/schema.h"
#include "history.h"
#include "store/payload.h"
#include "store/summary.h"

static int check_sums(const struct chunk *sums, UNUSED void *context, UNUSED struct hc_error *error)
{
	require(schema_check(sums));
	return 0;
}

static void require_round_trip(const struct chunk *chunk)
{
	CLEANUP(payload_free) struct payload first = { 0 };
	CLEANUP(payload_free) struct payload second = { 0 };
	struct chunk *copy = chunk_new();

	require(payload_encode(&first, chunk, NULL) == 0);
	require(payload_decode(first.bytes.data, first.bytes.size, 0, copy, NULL) == 0);
	require(payload_encode(&second, copy, NULL) == 0);
	require(first.bytes.size == second.bytes.size &&
		memcmp(first.bytes.data, second.bytes.data, first.bytes.size) == 0);
	chunk_free(copy);
}

/* As sealing does with a segment that it finds on the disk. */
static void merge_and_sum(const struct chunk *chunk)
{
	struct chunk *merged = history_second(0);
	struct summary *summary = summary_new(MINUTE, check_sums, NULL);
	struct hc_error error;

	chunk_merge(merged, chunk);
	require(schema_check(merged));
	if (summary_add(chunk, summary, &error) == 0)
		summary_flush(summary, &error);
	summary_free(summary);
	chunk_free(merged);
}

bool fuzz_one(struct reader input)
{
	struct chunk *chunk = chunk_new();
	bool decoded = payload_decode(input.next, input.left, 0, chunk, NULL) == 0;

	if (decoded) {
		require_round_trip(chunk);
		merge_and_sum(chunk);
	}
	chunk_free(chunk);
	return decoded;
}

void fuzz_seeds(void)
{
	for (int second = 0; second < HISTORY_SECONDS; second++) {
		CLEANUP(payload_free) struct payload payload = { 0 };
		struct chunk *chunk = history_second(second);

		require(payload_encode(&payload, chunk, NULL) == 0);
		fuzz_seed(payload.bytes.data, payload.bytes.size);
		chunk_free(chunk);
	}
}
