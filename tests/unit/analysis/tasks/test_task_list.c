#include "unit/scan/recording.h"

#include "analysis/tasks/task_list.h"
#include "base/buffer.h"

#define ROUGH CHUNK_TASK_ROUGH_START

static struct chunk *add_checkpoint(struct recording *recording, double since, double until)
{
	struct chunk *chunk = add_chunk(recording, since, until);

	chunk->flags = CHUNK_CHECKPOINT;
	return chunk;
}

static void add_name(struct chunk *chunk, uint32_t task, double time, const char *name)
{
	chunk_add(chunk, names, .time = AT(time), .task = task,
		  .name = chunk_add_string(chunk, name));
}

/* An `end` of 0 is none. With no `name`, the caller adds them. */
static uint32_t add_task(struct chunk *chunk, int32_t tid, const char *name, double start,
			 double end, uint32_t flags)
{
	uint32_t task = chunk_add(chunk, tasks, .start = AT(start), .pid = tid, .tid = tid,
				  .end = end ? AT(end) : 0, .cgroup = add_cgroup(chunk, "/job"),
				  .flags = flags);

	if (name)
		add_name(chunk, task, start, name);
	return task;
}

static double seconds(int64_t time)
{
	return (double)(time - EPOCH) / SECOND;
}

/* Each life as "TID NAME@TIME... END", with "*" for a reused id and "<" for a rough end. */
static void assert_lives(struct recording *recording, struct selection selection,
			 const char *expected)
{
	AUTO_TASK_LIST struct task_list lives = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	struct hc_error error;

	assert_done(scan_alone(&recording->source, &error, task_list_scan, &lives, &selection) == 0,
		    error);
	array_for_each(life, &lives.rows) {
		buffer_printf(&text, "%s%d%s", text.size ? ", " : "", life->tid,
			      life->reused ? "*" : "");
		for (size_t i = 0; i < life->name_count; i++)
			buffer_printf(&text, " %s@%g", task_list_text(&lives, life->names[i].text),
				      seconds(life->names[i].time));
		if (life->end)
			buffer_printf(&text, " %s%g", life->rough_end ? "<" : "",
				      seconds(life->end));
	}
	assert_string_equal(buffer_text(&text), expected);
}

static void later_rows_add_to_a_life_and_a_reused_id_is_another(void **state UNUSED)
{
	struct selection selection = everything();
	RECORDING(recording);

	add_task(add_checkpoint(&recording, 0, 2), 7, "sh", 1, 0, 0);

	struct chunk *chunk = add_chunk(&recording, 2, 6);

	add_task(chunk, 7, "new", 4, 0, 0);
	add_name(chunk, add_task(chunk, 7, "sh", 1, 3, 0), 2.5, "cc");
	assert_lives(&recording, selection, "7* sh@1 cc@2.5 3, 7* new@4");
	selection.comms = (struct patterns){ { "sh" }, .count = 1 };
	assert_lives(&recording, selection, "7* sh@1 cc@2.5 3");
	assert_lives(&recording, (struct selection){ .since = AT(3.5), .until = AT(6) }, "7 new@4");
	assert_lives(&recording, (struct selection){ .since = AT(0), .until = AT(2.2) }, "7 sh@1");
	selection.cgroups = (struct patterns){ { "/other" }, .count = 1 };
	assert_lives(&recording, selection, "");
}

static void a_life_goes_on_across_a_restart(void **state UNUSED)
{
	RECORDING(recording);
	struct chunk *chunk = add_checkpoint(&recording, 0, 5);

	add_name(chunk, add_task(chunk, 1, "sh", 1, 0, 0), 2, "same");
	add_task(chunk, 2, "before", 1.5, 0, 0);
	chunk = add_checkpoint(&recording, 10, 11);
	add_name(chunk, add_task(chunk, 1, NULL, 0.992, 0, ROUGH), 10, "same");
	add_name(chunk, add_task(chunk, 2, NULL, 1.501, 0, ROUGH), 10, "after");
	for (int second = 11; second < 13; second++) {
		chunk = add_chunk(&recording, second, second + 1);

		uint32_t task = add_task(chunk, 1, NULL, 0.992, second == 12 ? 12.5 : 0, ROUGH);

		add_name(chunk, task, 11.5, "last");
		add_name(chunk, task, 11.2, "brief");
		add_name(chunk, task, 10, "same");
	}
	assert_lives(&recording, everything(),
		     "1 sh@1 same@2 brief@11.2 last@11.5 12.5, 2 before@1.5 after@10");
}

static void a_step_of_the_wall_clock_does_not_split_a_life(void **state UNUSED)
{
	RECORDING(recording);
	struct chunk *chunk = add_checkpoint(&recording, 0, 5);

	add_name(chunk, add_task(chunk, 1, "sh", 1, 0, 0), 2, "cc");
	chunk = add_checkpoint(&recording, 105, 110);
	chunk->clock_offset = 100 * SECOND;
	add_name(chunk, add_task(chunk, 1, "sh", 101, 107, 0), 102, "cc");
	assert_lives(&recording, everything(), "1 sh@1 cc@2 107");
}

static void a_near_start_is_another_life_if_both_are_exact_or_the_first_ended(void **state UNUSED)
{
	RECORDING(recording);
	struct chunk *chunk = add_checkpoint(&recording, 0, 5);

	add_task(chunk, 1, "a", 1, 0, 0);
	add_task(chunk, 1, "b", 1.01, 0, 0);
	add_task(chunk, 2, "c", 2, 2.005, 0);
	add_task(chunk, 2, "d", 2.01, 0, ROUGH);
	assert_lives(&recording, everything(), "1* a@1 <1.01, 1* b@1.01, 2* c@2 2.005, 2* d@2.01");
}

static void a_task_missing_from_a_checkpoint_or_a_boot_had_gone_by_then(void **state UNUSED)
{
	RECORDING(recording);
	struct chunk *chunk = add_checkpoint(&recording, 0, 5);

	add_task(chunk, 1, "stays", 1, 0, 0);
	add_task(chunk, 2, "goes", 2, 0, 0);
	add_task(add_checkpoint(&recording, 10, 15), 1, "stays", 1, 0, ROUGH);
	chunk = add_checkpoint(&recording, 20, 25);
	chunk->boot_id = chunk_add_string(chunk, "second boot");
	add_task(chunk, 1, "twin", 1.001, 0, ROUGH);
	assert_lives(&recording, everything(), "1 stays@1 <20, 1 twin@1.001, 2 goes@2 <10");
	assert_lives(&recording, (struct selection){ .since = AT(7), .until = AT(12) },
		     "1 stays@1");
}

static void a_task_that_a_later_checkpoint_lists_again_had_not_gone(void **state UNUSED)
{
	RECORDING(recording);

	add_task(add_checkpoint(&recording, 0, 5), 1, "away", 1, 0, 0);
	add_checkpoint(&recording, 5, 10);
	add_task(add_checkpoint(&recording, 10, 15), 1, "away", 1, 0, 0);
	assert_lives(&recording, everything(), "1 away@1");
}

enum {
	LIVES = 60,
	IDS = 20,
	SECONDS = 40,
};

static double start_of(int life)
{
	return life / 2.0 + 0.25;
}

/* Lists the lives as a recorder would that began at `restart` and reads /proc `skew` early. */
static void list_lives(struct chunk *chunk, const double *ends, int restart, double skew)
{
	double now = seconds(chunk->since);

	for (int life = 0; life < LIVES; life++) {
		double start = start_of(life);
		double end = ends[life] < now + 1 ? ends[life] : 0;
		bool old = start < restart;

		if (start < now + 1 && ends[life] > now && (chunk->flags || start > now || end))
			add_task(chunk, 1 + life % IDS, "x", start - old * skew, end, old * ROUGH);
	}
}

static void random_lives_come_back_whole_from_chunks_and_restarts(void **state UNUSED)
{
	for (uint64_t seed = 1, round = 0; round < 20; round++) {
		AUTO_BUFFER struct buffer expected = { 0 };
		double ends[LIVES];
		double skew = 0;
		int restart = 0;
		RECORDING(recording);

		for (int life = 0; life < LIVES; life++) {
			ends[life] = start_of(life) + 0.125 + (double)random_below(&seed, 9);
			buffer_printf(&expected, "%s%d* x@%g %g", life ? ", " : "", 1 + life % IDS,
				      start_of(life), ends[life]);
		}
		for (int now = 0; now < SECONDS; now++) {
			bool checkpoint = random_below(&seed, 3) == 0;

			if (checkpoint && random_below(&seed, 2)) {
				restart = now;
				skew = 0.001 * (double)random_below(&seed, 10);
			}
			list_lives(
				(checkpoint ? add_checkpoint : add_chunk)(&recording, now, now + 1),
				ends, restart, skew);
		}
		assert_lives(&recording, everything(), buffer_text(&expected));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(later_rows_add_to_a_life_and_a_reused_id_is_another),
		cmocka_unit_test(a_life_goes_on_across_a_restart),
		cmocka_unit_test(a_step_of_the_wall_clock_does_not_split_a_life),
		cmocka_unit_test(a_near_start_is_another_life_if_both_are_exact_or_the_first_ended),
		cmocka_unit_test(a_task_missing_from_a_checkpoint_or_a_boot_had_gone_by_then),
		cmocka_unit_test(a_task_that_a_later_checkpoint_lists_again_had_not_gone),
		cmocka_unit_test(random_lives_come_back_whole_from_chunks_and_restarts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
