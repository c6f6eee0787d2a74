#include "capture/event.h"
#include "sampling/backlog.h"
#include "unit/unit.h"

enum {
	SAMPLE_SIZE = 1024
};

/* Offers samples until one is refused, and returns how many were held. */
static size_t fill(struct backlog *backlog, const struct hc_event *event, uint64_t service)
{
	static const union {
		struct perf_event_header header;
		uint64_t words[SAMPLE_SIZE / 8];
	} bytes = { .header = { PERF_RECORD_SAMPLE, 0, SAMPLE_SIZE } };
	struct hc_record sample = { .event = event, .header = &bytes.header };
	size_t count = 0;

	while (backlog_hold(backlog, &sample, service))
		count++;
	return count;
}

static bool take_all(UNUSED const struct hc_record *sample, UNUSED void *context)
{
	return true;
}

static void a_service_that_fills_it_leaves_others_their_share(UNUSED void **state)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .sample_period = 1 };
	struct hc_event *event = event_new(&attr, "event", NULL);
	struct backlog backlog = { .limit = 100 * SAMPLE_SIZE };
	size_t alone = fill(&backlog, event, 1);

	assert_in_range(alone, 90, 100);
	assert_in_range(fill(&backlog, event, 2), alone / 2 - 1, alone / 2 + 1);
	for (uint64_t service = 3; service < 100; service++)
		fill(&backlog, event, service);
	assert_true(backlog.entries.size <= 2 * backlog.limit);

	backlog_retry(&backlog, take_all, NULL);
	assert_int_equal(fill(&backlog, event, 2), alone);
	backlog_free(&backlog);
	event_unref(event);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_service_that_fills_it_leaves_others_their_share),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
