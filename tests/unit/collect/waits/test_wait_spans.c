#include "collect/waits/wait_spans.h"

#include "unit/unit.h"

enum {
	LARGE = 10,
	QUIET = 20,
	THREADS = 3000,
	SECONDS = 60,
};

struct totals {
	uint64_t ns[QUIET + 1]; /* by cgroup */
	uint64_t rows;
	uint64_t listed_late;
};

static void add_entry(const struct wait_entry *entry, void *context)
{
	struct totals *totals = context;
	uint64_t *ns = &totals->ns[entry->self.cgroup];

	totals->rows++;
	assert_true(entry->self.cgroup == LARGE || entry->kind == ENTRY_SPAN);
	if (entry->kind == ENTRY_TIME)
		*ns += entry->tally.brief;
	else if (entry->kind == ENTRY_SUM)
		*ns += entry->sum.total;
	else if (entry->until)
		*ns += entry->until - entry->since - entry->earlier;
	else
		totals->listed_late += entry->earlier > 0;
}

static void check_loss(uint64_t service, enum loss_kind kind UNUSED, uint64_t count,
		       uint64_t since UNUSED, uint64_t until UNUSED, void *context UNUSED)
{
	assert_true(!count || service == LARGE);
}

static struct wait_place place_of(const struct wait_identity *identity, void *context UNUSED)
{
	return (struct wait_place){ identity->cgroup, identity->cgroup, true };
}

/* Thread 0 is alone in its service. One in ten of the others sleeps until the end. */
static void
a_large_service_keeps_its_time_in_few_rows_and_costs_its_neighbour_nothing(void **state UNUSED)
{
	static struct wait_span *spans[THREADS];
	static uint64_t ends[THREADS];
	struct totals totals = { 0 };
	struct totals expected = { 0 };
	struct wait_entries gathered = { { add_entry, check_loss, place_of, .context = &totals },
					 .threshold = MILLISECOND,
					 .period = SECOND };
	const uint64_t last = SECONDS * SECOND;
	uint64_t seed = 1;

	while (gathered.period <= last) {
		gathered.closing = gathered.period;
		gathered.period += SECOND;
		for (int32_t index = 0; index < THREADS; index++) {
			if (spans[index] && ends[index] < gathered.period) {
				spans[index]->end = ends[index];
				wait_span_end(&gathered, TAKE(spans[index]), false);
			} else if (!spans[index] && gathered.period < last) {
				struct wait_thread thread = {
					.since = gathered.period - 1 - random_below(&seed, SECOND),
					.tid = index + 1,
					.self = { index ? LARGE : QUIET, .pid = 1 },
				};

				ends[index] =
					index % 10 == 9
						? last
						: gathered.period + random_below(&seed, 8 * SECOND);
				ends[index] = MIN(ends[index], last);
				expected.ns[thread.self.cgroup] += ends[index] - thread.since;
				spans[index] = wait_span_begin(&gathered, &thread);
			}
		}
		wait_spans_close(&gathered);
		wait_entries_close(&gathered, thread_cpu_ns());
	}
	assert_int_equal(totals.ns[LARGE], expected.ns[LARGE]);
	assert_int_equal(totals.ns[QUIET], expected.ns[QUIET]);
	assert_in_range(totals.rows, 1, 350 * SECONDS);
	assert_true(totals.listed_late > 0);
	assert_int_equal(gathered.unlisted.count, 0);
	wait_spans_free(&gathered);
	wait_entries_free(&gathered);
}

static void add_contender(const struct wait_entry *entry, void *total)
{
	*(uint64_t *)total += entry->sum.total;
}

static void holders_that_are_folded_are_no_loss_of_a_quiet_service(void **state UNUSED)
{
	uint64_t total = 0;
	struct wait_entries gathered = { .listener = { add_contender, check_loss, place_of,
						       .context = &total } };

	/* The quiet one is the waiter in some, the holder in some, and both in some. */
	for (int32_t pid = 2; pid < 2 + THREADS; pid++) {
		uint64_t waiter = pid % 2 ? QUIET : LARGE;
		uint64_t holder = pid % 3 ? QUIET : LARGE;

		wait_entries_add(
			&gathered,
			&(struct wait_entry){
				ENTRY_CONTENDER, 1, .self = { waiter, .pid = 1 },
				.other = { holder, .comm_words = { (uint64_t)pid }, .pid = pid },
				.sum.total = 1 });
	}
	wait_entries_close(&gathered, thread_cpu_ns());
	assert_int_equal(total, THREADS);
	wait_entries_free(&gathered);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_large_service_keeps_its_time_in_few_rows_and_costs_its_neighbour_nothing),
		cmocka_unit_test(holders_that_are_folded_are_no_loss_of_a_quiet_service),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
