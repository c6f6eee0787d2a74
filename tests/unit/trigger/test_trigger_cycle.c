#include "base/clock.h"
#include "base/units.h"
#include "trigger/trigger_cycle.h"
#include "unit/unit.h"

static const struct trigger_rule rule = { .after_ns = 5 * SECOND, .cooldown_ns = MINUTE };

#define assert_step(cycle, now, action, ...)                                                   \
	assert_int_equal(                                                                      \
		trigger_cycle_step(cycle, &rule, &(struct trigger_event){ __VA_ARGS__ }, now), \
		action)

#define MET TRIGGER_ON_CONDITION, .has_history = true
#define STORED(time) TRIGGER_ON_TIME, .has_history = true, .stored_until = (time)

static void it_fires_saves_what_is_stored_and_cools_down(void **state UNUSED)
{
	struct trigger_cycle cycle = { 0 };

	assert_step(&cycle, 0, TRIGGER_DO_FIRE, MET);
	assert_step(&cycle, 6 * SECOND, TRIGGER_DO_NOTHING, STORED(5 * SECOND));
	assert_step(&cycle, 6 * SECOND, TRIGGER_DO_NOTHING, STORED(5500 * MILLISECOND));
	assert_step(&cycle, 7 * SECOND, TRIGGER_DO_SAVE, STORED(6 * SECOND));
	assert_step(&cycle, 8 * SECOND, TRIGGER_DO_NOTHING, .kind = TRIGGER_ON_SAVE_END);
	assert_step(&cycle, MINUTE - 1, TRIGGER_DO_HOLD_BACK, MET);
	assert_step(&cycle, MINUTE, TRIGGER_DO_HOLD_BACK, MET, .awaits_dumps = true);
	assert_step(&cycle, MINUTE, TRIGGER_DO_FIRE, MET);
}

static void neither_history_nor_the_saver_can_hold_it_up_for_ever(void **state UNUSED)
{
	struct trigger_cycle cycle = { 0 };

	assert_step(&cycle, 0, TRIGGER_DO_FIRE, MET);
	assert_step(&cycle, 20 * SECOND - 1, TRIGGER_DO_NOTHING, STORED(0));
	assert_step(&cycle, 20 * SECOND, TRIGGER_DO_SAVE, STORED(0));
	assert_step(&cycle, 10 * MINUTE, TRIGGER_DO_HOLD_BACK, MET);
	assert_step(&cycle, 10 * MINUTE, TRIGGER_DO_NOTHING, STORED(0));
	assert_step(&cycle, 10 * MINUTE + 20 * SECOND, TRIGGER_DO_KILL_SAVER, STORED(0));
}

static void without_history_it_saves_at_once_or_not_at_all(void **state UNUSED)
{
	struct trigger_cycle cycle = { 0 };

	assert_step(&cycle, 0, TRIGGER_DO_FIRE, .kind = TRIGGER_ON_CONDITION);
	assert_step(&cycle, MINUTE, TRIGGER_DO_NOTHING, STORED(MINUTE));
	assert_step(&cycle, MINUTE, TRIGGER_DO_FIRE, MET);
	assert_step(&cycle, MINUTE + 1, TRIGGER_DO_SAVE, .kind = TRIGGER_ON_TIME);
}

static void a_condition_must_hold_without_a_break(void **state UNUSED)
{
	const char *holds = "xx.xxxx.x", *is_met = ".....xx..";
	int64_t held_ns = 0;

	for (size_t i = 0; holds[i]; i++)
		assert_int_equal(trigger_hold(&held_ns, &(struct condition){ .for_ns = 3 * SECOND },
					      holds[i] == 'x', SECOND),
				 is_met[i] == 'x');
	assert_false(trigger_hold(&held_ns, &(struct condition){ 0 }, false, SECOND));
	assert_true(trigger_hold(&held_ns, &(struct condition){ 0 }, true, SECOND));
}

static void the_quota_counts_blocks_and_keeps_none_older_than_one_removed(void **state UNUSED)
{
	uint64_t used = 0;

	assert_true(trigger_quota_keeps(&used, 1, 16 * KIB));
	assert_true(trigger_quota_keeps(&used, 4 * KIB + 1, 16 * KIB));
	assert_false(trigger_quota_keeps(&used, 4 * KIB + 1, 16 * KIB));
	assert_false(trigger_quota_keeps(&used, 1, 16 * KIB));
}

static void each_firing_gets_one_whole_snapshot_before_the_next(void **state UNUSED)
{
	struct trigger_cycle cycle = { 0 };
	struct trigger_rule reloaded = { 0 };
	int64_t now = 0, fired_at = -DAY, ends_at = 0, saves = 0;
	bool is_owed = false, is_saving = false;
	uint64_t seed = 1;

	for (int i = 0; i < 200000; i++) {
		now += (int64_t)random_below(&seed, 3 * SECOND);
		if (random_below(&seed, 50) == 0) {
			reloaded.after_ns = (int64_t)random_below(&seed, 4) * 5 * SECOND;
			reloaded.cooldown_ns = (int64_t)random_below(&seed, 4) * 10 * SECOND;
		}

		struct trigger_event event = {
			.kind = random_below(&seed, is_saving ? 3 : 2),
			.awaits_dumps = random_below(&seed, 8) == 0,
			.has_history = random_below(&seed, 16) != 0,
			.stored_until = now - (int64_t)random_below(&seed, MINUTE),
		};
		enum trigger_action action = trigger_cycle_step(&cycle, &reloaded, &event, now);
		bool may_fire = !is_owed && !is_saving && (!event.awaits_dumps || fired_at < 0) &&
				now - fired_at >= MAX(reloaded.cooldown_ns, SECOND);

		assert_int_equal(action == TRIGGER_DO_FIRE,
				 event.kind == TRIGGER_ON_CONDITION && may_fire);
		if (action == TRIGGER_DO_FIRE) {
			fired_at = now;
			ends_at = now + reloaded.after_ns;
			is_owed = event.has_history;
		} else if (action == TRIGGER_DO_SAVE) {
			assert_true(is_owed && (now > ends_at || !event.has_history));
			is_owed = false;
			is_saving = true;
			saves++;
		}
		is_saving &= event.kind != TRIGGER_ON_SAVE_END;
		if (is_owed && event.kind == TRIGGER_ON_TIME)
			assert_true(now < ends_at + 15 * SECOND);
	}
	assert_true(saves > 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_fires_saves_what_is_stored_and_cools_down),
		cmocka_unit_test(neither_history_nor_the_saver_can_hold_it_up_for_ever),
		cmocka_unit_test(without_history_it_saves_at_once_or_not_at_all),
		cmocka_unit_test(a_condition_must_hold_without_a_break),
		cmocka_unit_test(the_quota_counts_blocks_and_keeps_none_older_than_one_removed),
		cmocka_unit_test(each_firing_gets_one_whole_snapshot_before_the_next),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
