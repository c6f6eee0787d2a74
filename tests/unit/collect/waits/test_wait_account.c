/*
 * The collector of waits over a model of the kernel's side, which stands in for wait_probes.c and
 * switches its threads at random, also while a period is being closed.
 */
#include "collect/waits/wait_collector.h"

#include "base/array.h"
#include "unit/unit.h"

#define THRESHOLD (100 * MILLISECOND)

enum {
	SLOTS = 6, /* each is one address and one service, and has thread after thread */
	FIRST_CGROUP = 10,
	PERIODS = 40,
	SEEDS = 100,
};

/* Nanoseconds, by enum wait_state. */
struct times {
	uint64_t in[THREAD_BLOCKED + 1];
};

struct slot {
	bool is_alive;
	struct wait_thread thread;
	uint64_t changed;
	uint64_t due;
	struct wait_tally summed[2]; /* of those that ended without a report, by period */
	struct times truth;
	struct times entered;
};

struct wait_probes {
	wait_report_reader *read;
	void *context;
	uint64_t seed;
	uint64_t now;
	uint64_t period;
	uint64_t settled;
	bool is_ending; /* every thread exits at its next turn, and none begins */
	struct slot slots[SLOTS];
	ARRAY(struct wait_report) ring;
};

static struct wait_probes kernel;

static uint64_t roll(uint64_t bound)
{
	return random_below(&kernel.seed, bound);
}

static void report(const struct slot *slot, enum wait_report_kind kind)
{
	struct wait_report report = { .task = (uint64_t)(slot - kernel.slots) + 1 };
	struct wait_report whole = { report.task, kernel.period, kind, slot->thread };

	if (kind == REPORT_RESUMED)
		memcpy(&report, &whole, offsetof(struct wait_report, thread.period));
	else if (kind != REPORT_CHANGED)
		report = whole;
	assert_true(array_append(&kernel.ring, report));
}

static uint64_t in_period(uint64_t since, uint64_t until)
{
	return until - MIN(MAX(since, kernel.period), until);
}

static void enter_period(struct slot *slot)
{
	if (slot->thread.period == kernel.period)
		return;
	report(slot, kernel.settled == kernel.period ? REPORT_RESUMED : REPORT_TURNED);
	slot->thread.period = kernel.period;
	slot->thread.tally = (struct wait_tally){ 0 };
}

static void begin(struct slot *slot)
{
	uint64_t cgroup = FIRST_CGROUP + (uint64_t)(slot - kernel.slots);

	slot->is_alive = true;
	slot->thread = (struct wait_thread){ .since = kernel.now,
					     .state = THREAD_RUNNABLE,
					     .period = kernel.period,
					     .tid = slot->thread.tid + 1,
					     .service = cgroup,
					     .self = { cgroup, .pid = 1 } };
	report(slot, roll(2) ? REPORT_BEGUN : REPORT_CHANGED);
}

static void switch_in(struct slot *slot)
{
	struct wait_thread *thread = &slot->thread;
	uint64_t ready = thread->state == THREAD_BLOCKED ? thread->woken : thread->since;

	enter_period(slot);
	if (thread->since >= kernel.period)
		thread->tally.brief += ready - thread->since;
	thread->tally.cpu_wait += in_period(ready, kernel.now);
	thread->state = THREAD_RUNNING;
	thread->since = kernel.now;
}

static void switch_out(struct slot *slot)
{
	struct wait_thread *thread = &slot->thread;
	struct wait_tally *summed = &slot->summed[kernel.period & 1];

	enter_period(slot);
	thread->tally.on_cpu += in_period(thread->since, kernel.now);
	thread->state = roll(3) ? THREAD_BLOCKED : THREAD_RUNNABLE;
	thread->since = kernel.now;
	slot->is_alive = !kernel.is_ending && roll(4);
	if (!slot->is_alive && roll(2)) {
		report(slot, REPORT_ENDED);
	} else if (!slot->is_alive) {
		summed->on_cpu += thread->tally.on_cpu;
		summed->cpu_wait += thread->tally.cpu_wait;
		summed->brief += thread->tally.brief;
	}
}

static void step(struct slot *slot)
{
	struct wait_thread *thread = &slot->thread;
	enum wait_state state = is_woken(thread) ? THREAD_RUNNABLE : thread->state;

	if (slot->is_alive)
		slot->truth.in[state] += kernel.now - slot->changed;
	slot->changed = kernel.now;
	if (!slot->is_alive) {
		if (!kernel.is_ending)
			begin(slot);
	} else if (state == THREAD_BLOCKED) {
		thread->woken = kernel.now;
		if (thread->since < kernel.period)
			report(slot, REPORT_CHANGED);
	} else {
		(state == THREAD_RUNNING ? switch_out : switch_in)(slot);
	}
	/* From a millisecond to several periods. */
	slot->due = kernel.now + 1 + roll((uint64_t)MILLISECOND << roll(13));
}

static void run_for(uint64_t length)
{
	uint64_t until = kernel.now + length;

	for (;;) {
		struct slot *next = kernel.slots;

		for (struct slot *slot = kernel.slots; slot < kernel.slots + SLOTS; slot++)
			next = slot->due < next->due ? slot : next;
		if (next->due >= until)
			break;
		kernel.now = MAX(next->due, kernel.now + 1);
		step(next);
	}
	kernel.now = MAX(kernel.now, until);
}

struct wait_probes *wait_probes_start(const struct wait_options *options UNUSED,
				      wait_report_reader *read, void *context,
				      struct hc_error *error UNUSED)
{
	kernel.read = read;
	kernel.context = context;
	return &kernel;
}

void wait_probes_free(struct wait_probes *probes)
{
	array_free(&probes->ring);
}

uint64_t wait_probes_period(const struct wait_probes *probes)
{
	return probes->period;
}

uint64_t wait_probes_turn(struct wait_probes *probes, uint64_t now UNUSED)
{
	probes->period = ((probes->now + 2) & ~UINT64_C(1)) | (~probes->period & 1);
	return probes->now = probes->period;
}

void wait_probes_mark_settled(struct wait_probes *probes)
{
	run_for(roll(20 * MILLISECOND));
	probes->settled = probes->period;
}

void wait_probes_drain(struct wait_probes *probes)
{
	run_for(roll(20 * MILLISECOND));
	array_for_each(report, &probes->ring)
		probes->read(report, probes->context);
	probes->ring.count = 0;
}

bool wait_probes_read_thread(struct wait_probes *probes, uint64_t task, struct wait_thread *thread)
{
	run_for(roll(20 * MILLISECOND));
	*thread = probes->slots[task - 1].thread;
	return probes->slots[task - 1].is_alive;
}

void wait_probes_take_sums(struct wait_probes *probes, uint64_t period, wait_sum_reader *read,
			   void *context)
{
	for (uint64_t index = 0; index < SLOTS; index++) {
		struct wait_tally *summed = &probes->slots[index].summed[period & 1];
		const uint64_t totals[] = { [SUM_OF_RUNNING] = summed->on_cpu,
					    [SUM_OF_CPU_WAIT] = summed->cpu_wait,
					    [SUM_OF_BRIEF] = summed->brief };
		struct wait_sum_key key = { { FIRST_CGROUP + index, .pid = 1 }, .tid = -1 };

		for (; key.kind < LENGTH(totals); key.kind++)
			if (totals[key.kind])
				read(&key, &(struct wait_sum){ totals[key.kind], .count = 1 },
				     context);
		*summed = (struct wait_tally){ 0 };
	}
}

/* The model has no stacks and no contenders, misses no switch, and never runs out of room. */
/* clang-format off */
bool wait_probes_read_stack(struct wait_probes *probes UNUSED, uint64_t key UNUSED, struct wait_addresses *stack UNUSED) { return false; }
bool wait_probes_read_log(struct wait_probes *probes UNUSED, uint32_t cpu UNUSED, struct wait_log *log UNUSED) { return false; }
enum missed_switch wait_probes_check(struct wait_probes *probes UNUSED, uint64_t task UNUSED, const struct wait_thread *thread UNUSED) { return MISSED_NOTHING; }
void wait_probes_take_overflows(struct wait_probes *probes UNUSED, wait_overflow_reader *read UNUSED, void *context UNUSED) {}
bool wait_probes_threads_are_scarce(const struct wait_probes *probes UNUSED) { return false; }
uint64_t wait_probes_unseen_moves(const struct wait_probes *probes UNUSED) { return 0; }
int wait_probes_scan(struct wait_probes *probes UNUSED, bool all UNUSED, struct buffer *tasks UNUSED, struct hc_error *error UNUSED) { return 0; }
int wait_probes_descriptor(const struct wait_probes *probes UNUSED) { return -1; }
void wait_probes_set_anchor(struct wait_probes *probes UNUSED, uint64_t anchor UNUSED) {}
void wait_probes_set_service(struct wait_probes *probes UNUSED, uint64_t cgroup UNUSED, uint64_t service UNUSED) {}
/* clang-format on */

static void add_entry(const struct wait_entry *entry, void *context UNUSED)
{
	uint64_t *in = kernel.slots[entry->self.cgroup - FIRST_CGROUP].entered.in;

	if (entry->kind == ENTRY_TIME) {
		assert_true(entry->tally.on_cpu + entry->tally.cpu_wait <=
			    entry->until - entry->since);
		in[THREAD_RUNNING] += entry->tally.on_cpu;
		in[THREAD_RUNNABLE] += entry->tally.cpu_wait;
		in[THREAD_BLOCKED] += entry->tally.brief;
	} else if (entry->kind == ENTRY_SUM) {
		in[THREAD_BLOCKED] += entry->sum.total;
	} else if (entry->until) {
		in[THREAD_BLOCKED] += entry->until - entry->since - entry->earlier;
	}
}

static void check_loss(uint64_t service UNUSED, enum loss_kind kind, uint64_t count,
		       uint64_t since UNUSED, uint64_t until UNUSED, void *context UNUSED)
{
	assert_true(!count || kind == LOSS_FOLDED_THREADS);
}

static struct wait_place place_of(const struct wait_identity *identity, void *context UNUSED)
{
	return (struct wait_place){ identity->cgroup, identity->cgroup, true };
}

static bool is_any_alive(void)
{
	for (const struct slot *slot = kernel.slots; slot < kernel.slots + SLOTS; slot++)
		if (slot->is_alive)
			return true;
	return false;
}

static void every_nanosecond_of_a_thread_is_entered_once_under_its_state(void **state UNUSED)
{
	const struct wait_listener listener = { add_entry, check_loss, .place_of = place_of };

	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		kernel = (struct wait_probes){ .seed = seed, .now = SECOND, .period = SECOND };

		struct wait_collector *collector = wait_collector_start(
			&(struct wait_options){ .threshold_ns = THRESHOLD }, &listener, NULL);

		for (int period = 0; period < PERIODS || is_any_alive(); period++) {
			kernel.is_ending = period >= PERIODS - 1;
			for (uint64_t reads = roll(4); reads; reads--) {
				run_for(300 * MILLISECOND);
				wait_collector_read(collector);
			}
			run_for(roll(300 * MILLISECOND));
			wait_collector_close(collector);
		}
		wait_collector_close(collector);
		wait_collector_free(collector);
		for (const struct slot *slot = kernel.slots; slot < kernel.slots + SLOTS; slot++)
			for (size_t which = 0; which < LENGTH(slot->truth.in); which++)
				if (slot->entered.in[which] != slot->truth.in[which])
					fail_msg("seed %d, state %zu: %lld ns too many", (int)seed,
						 which,
						 (long long)(slot->entered.in[which] -
							     slot->truth.in[which]));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_nanosecond_of_a_thread_is_entered_once_under_its_state),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
