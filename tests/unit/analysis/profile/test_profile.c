#include "unit/scan/recording.h"

#include <stdio.h>

#include "analysis/profile/profile.h"
#include "base/reader.h"

enum {
	SAMPLES = 600,
	PER_CHUNK = 100,
};

static void build(struct profile *profile, const char *by, struct recording *recording,
		  const struct selection *selection)
{
	struct hc_error error;

	assert_done(keys_parse(by, &profile->keys, &error) == 0, error);
	assert_done(scan_alone(&recording->source, &error, profile_scan, profile, selection) == 0,
		    error);
	profile_sort(profile);
}

/* Functions are single letters, so that the model can search a stack as a string. */
static void make_samples(struct recording *recording, struct told *samples, uint64_t *seed)
{
	static const char *const stacks[] = { "",          "a",   "a;b", "a;b;a",
					      "a;b;b;b;c", "c;a", "d",   "a;d;c;d" };
	static const char *const cgroups[] = { "/x", "/x/y", "/xy" };
	struct chunk *chunk = NULL;

	for (int i = 0; i < SAMPLES; i++) {
		if (i % PER_CHUNK == 0)
			chunk = add_chunk(recording, i, i + PER_CHUNK);
		samples[i].time = i;
		samples[i].event = random_below(seed, 4) ? "cpu-clock" : "faults";
		samples[i].period = 1 + (int64_t)random_below(seed, 1000);
		samples[i].cgroup = cgroups[random_below(seed, LENGTH(cgroups))];
		samples[i].pid = 1 + (int32_t)random_below(seed, 3);
		samples[i].cpu = (int16_t)random_below(seed, 2);
		samples[i].stack = stacks[random_below(seed, LENGTH(stacks))];
		add_told(chunk, samples[i]);
	}
}

static bool is_selected(const struct told *sample, const struct selection *selection)
{
	return AT(sample->time) >= selection->since && AT(sample->time) < selection->until &&
	       (!selection->cgroups.count || strcmp(sample->cgroup, "/xy") != 0) &&
	       (!selection->pids.count || sample->pid == 2);
}

/* Whether a sample has a row's values, for the keys that are not of a frame. */
static bool belongs(const struct told *sample, const struct profile *profile,
		    const struct profile_row *row)
{
	uint32_t event = profile->events.items[profile_context_of(profile, row)->event].name;
	bool same = strcmp(profile_text(profile, event), sample->event) == 0;

	for (size_t key = 1; key < profile->keys.count; key++) {
		const char *name = profile->keys.items[key]->name;
		int64_t value = profile_value(profile, row, key);

		if (strcmp(name, "cgroup") == 0)
			same &= strcmp(profile_text(profile, value), sample->cgroup) == 0;
		else if (strcmp(name, "time") == 0)
			same &= value == AT((int)sample->time - (int)sample->time % 60);
		else
			same &= value == (strcmp(name, "cpu") == 0 ? sample->cpu : sample->pid);
	}
	return same;
}

static void check_row(const struct profile *profile, const struct profile_row *row,
		      const struct told *samples, const struct selection *selection)
{
	const char *symbol = profile_text(profile, profile_value(profile, row, 0));
	struct weight self = { 0 };
	struct weight children = { 0 };

	for (const struct told *sample = samples; sample < samples + SAMPLES; sample++) {
		const char *stack = sample->stack;
		bool leaf = *stack ? symbol && stack[strlen(stack) - 1] == *symbol : !symbol;

		if (!is_selected(sample, selection) || !belongs(sample, profile, row))
			continue;
		if (leaf)
			self = (struct weight){ self.samples + 1, self.period + sample->period };
		if (profile->mode == PROFILE_CHILDREN &&
		    (leaf || (symbol && strstr(stack, symbol))))
			children = (struct weight){ children.samples + 1,
						    children.period + sample->period };
	}
	assert_memory_equal(&row->self, &self, sizeof(self));
	assert_memory_equal(&row->children, &children, sizeof(children));
}

static void rows_agree_with_counting_each_sample_by_hand(void **state UNUSED)
{
	static const char *const bys[] = { "symbol", "symbol,cgroup", "symbol,cpu,pid",
					   "symbol,time:1m,cgroup" };

	setenv("TZ", "UTC", 1);
	for (uint64_t seed = 1, round = 0; round < 64; round++) {
		AUTO_PROFILE struct profile profile = { .mode = round & 1 ? PROFILE_CHILDREN
									  : PROFILE_LEAVES };
		struct selection selection = { .since = AT(random_below(&seed, 250)),
					       .cgroups = { { "/x" }, round >> 1 & 1 },
					       .pids = { { 2 }, round >> 2 & 1 } };
		struct told samples[SAMPLES] = { 0 };
		int64_t unaccounted = 0;
		RECORDING(recording);

		selection.until = AT(350 + random_below(&seed, 300));
		make_samples(&recording, samples, &seed);
		build(&profile, bys[round / 8 % LENGTH(bys)], &recording, &selection);
		for (int i = 0; i < SAMPLES; i++)
			unaccounted += is_selected(&samples[i], &selection);
		array_for_each(row, &profile.rows) {
			check_row(&profile, row, samples, &selection);
			unaccounted -= (int64_t)row->self.samples;
		}
		assert_int_equal(unaccounted, 0);
	}
}

static uint64_t count_samples(struct recording *recording, const struct selection *selection)
{
	AUTO_PROFILE struct profile profile = { 0 };
	uint64_t count = 0;

	build(&profile, "event", recording, selection);
	array_for_each(event, &profile.events)
		count += event->total.samples;
	return count;
}

#define COUNT(recording, ...) \
	count_samples(recording, &(struct selection){ .until = AFTER_ALL_TIME, __VA_ARGS__ })

static void containers_pods_and_names_are_selected(void **state UNUSED)
{
	RECORDING(recording);
	struct chunk *chunk = add_chunk(&recording, 0, 1);
	uint32_t row = add_cgroup(chunk, "/c");
	struct chunk_cgroup *cgroup = &chunk->cgroups.items[row];

	cgroup->container = chunk_add_string(chunk, "api");
	cgroup->container_id = chunk_add_string(chunk, "db12ef99");
	cgroup->pod = chunk_add_string(chunk, "shop/web-1");
	add_sample(chunk, .cgroup = "/c", .comm = "x [w]");
	add_sample(chunk, .comm = "x w");
	add_sample(chunk, .comm = "");
	assert_int_equal(COUNT(&recording, .containers = { { "api" }, 1 }), 1);
	assert_int_equal(COUNT(&recording, .containers = { { "db12" }, 1 }), 1);
	assert_int_equal(COUNT(&recording, .containers = { { "db" }, 1 }), 0);
	assert_int_equal(COUNT(&recording, .containers = { { "*" }, 1 }), 1);
	assert_int_equal(COUNT(&recording, .pods = { { "web-*" }, 1 }), 1);
	assert_int_equal(COUNT(&recording, .pods = { { "other/web-1" }, 1 }), 0);
	assert_int_equal(COUNT(&recording, .comms = { { "x [w]" }, 1 }), 2);
	assert_int_equal(COUNT(&recording, .comms = { { "", "x w" }, 2 }), 2);
	assert_int_equal(COUNT(&recording, .comms = { { "x w" }, 1 }, .cgroups = { { "/c" }, 1 }),
			 0);
}

static void history_shows_time_off_the_cpu_only_on_request(void **state UNUSED)
{
	RECORDING(recording);
	struct chunk *chunk = add_chunk(&recording, 0, 1);

	add_sample(chunk, .event = "cpu-clock");
	add_sample(chunk, .event = OFF_CPU_EVENT);
	add_sample(chunk, .event = OFF_CPU_EVENT);
	assert_int_equal(COUNT(&recording), 3);
	assert_int_equal(COUNT(&recording, .off_cpu_on_request = true), 1);
	assert_int_equal(
		COUNT(&recording, .off_cpu_on_request = true, .events = { { OFF_CPU_EVENT }, 1 }),
		2);
}

static void assert_loss(const struct loss *loss, const char *kind, uint64_t count, double since,
			double until)
{
	assert_string_equal(loss->kind, kind);
	assert_int_equal(loss->count, count);
	assert_int_equal(loss->since, AT(since));
	assert_int_equal(loss->until, AT(until));
}

static void gaps_drops_and_cut_stacks_in_the_range_are_losses(void **state UNUSED)
{
	AUTO_PROFILE struct profile profile = { 0 };
	RECORDING(recording);

	add_chunk(&recording, 0, 10);

	struct chunk *chunk = add_chunk(&recording, 20, 30);
	chunk_string kind = chunk_add_string(chunk, "samples");

	chunk_add(chunk, losses, AT(21), AT(22), 5, .kind = kind);
	chunk_add(chunk, losses, AT(22), AT(23), 2, .kind = kind);
	chunk_add(chunk, losses, AT(28), AT(29), 100, .kind = kind);
	add_sample(chunk, .time = 24, .flags = CHUNK_SAMPLE_TRUNCATED);
	build(&profile, "comm", &recording,
	      &(struct selection){ .since = AT(15), .until = AT(25) });
	assert_int_equal(profile.coverage.recorded_ns, 5 * SECOND);
	assert_int_equal(profile.coverage.losses.count, 3);
	assert_loss(&profile.coverage.losses.items[0], "gap", 1, 15, 20);
	assert_loss(&profile.coverage.losses.items[1], "samples", 7, 21, 23);
	assert_loss(&profile.coverage.losses.items[2], "truncated-stacks", 1, 24, 24);
}

static void the_list_of_losses_is_bounded_and_its_count_whole(void **state UNUSED)
{
	CLEANUP(coverage_free) struct coverage coverage = { 0 };
	uint64_t total = 0;

	for (int i = 0; i < 6000; i++) {
		struct loss loss = { .count = 3, .since = AT(i * 10), .until = AT(i * 10 + 1) };

		snprintf(loss.kind, sizeof(loss.kind), "kind-%d", i % 2 ? 0 : i);
		assert_true(coverage_put_loss(&coverage, &loss));
	}
	array_for_each(loss, &coverage.losses)
		total += loss->count;
	assert_int_equal(total, 18000);
	assert_in_range(coverage.losses.count, 1000, 2001);
}

static void an_unknown_name_is_not_an_empty_one(void **state UNUSED)
{
	AUTO_PROFILE struct profile all = { 0 };
	AUTO_PROFILE struct profile empty = { 0 };
	struct selection selection = everything();
	RECORDING(recording);
	struct chunk *chunk = add_chunk(&recording, 0, 1);

	add_sample(chunk, .pid = 7, .comm = "", .period = 1);
	add_sample(chunk, .pid = 7, .comm = "", .period = 2,
		   .thread_flags = CHUNK_THREAD_COMM_UNKNOWN | CHUNK_THREAD_PROCESS_UNKNOWN);
	build(&all, "comm,process", &recording, &selection);
	assert_int_equal(all.rows.count, 2);
	for (size_t key = 0; key < 2; key++) {
		assert_int_equal(profile_value(&all, &all.rows.items[0], key), NO_VALUE);
		assert_int_equal(profile_value(&all, &all.rows.items[1], key), 0);
	}
	selection.comms = (struct patterns){ { "" }, .count = 1 };
	build(&empty, "comm", &recording, &selection);
	assert_int_equal(empty.events.items[0].total.period, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rows_agree_with_counting_each_sample_by_hand),
		cmocka_unit_test(containers_pods_and_names_are_selected),
		cmocka_unit_test(history_shows_time_off_the_cpu_only_on_request),
		cmocka_unit_test(gaps_drops_and_cut_stacks_in_the_range_are_losses),
		cmocka_unit_test(the_list_of_losses_is_bounded_and_its_count_whole),
		cmocka_unit_test(an_unknown_name_is_not_an_empty_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
