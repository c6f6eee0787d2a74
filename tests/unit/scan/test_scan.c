/* Every analysis gives one answer: alone, in a scan with all the others, and merged from parts. */
#include "unit/scan/recording.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "analysis/diff/builds.h"
#include "analysis/flame/flame_scan.h"
#include "analysis/inventory/inventory.h"
#include "analysis/readings/tally_scan.h"
#include "analysis/waits/breakdown_scan.h"
#include "analysis/waits/cgroup_waits.h"
#include "export/folded.h"
#include "export/perfdata.h"
#include "export/perfetto.h"
#include "export/snapshot.h"
#include "render/events.h"
#include "render/latency.h"
#include "render/ps.h"
#include "render/report.h"
#include "render/stat.h"
#include "render/why/why.h"

enum {
	SECONDS = 24,
	THREADS = 4,
	SEEDS = 12,
};

#define pick(seed, ...)    \
	((const char *[]){ \
		__VA_ARGS__ })[random_below(seed, LENGTH(((const char *[]){ __VA_ARGS__ })))]

static const char *pick_stack(uint64_t *seed)
{
	return pick(seed, "main;work", "main;work;+", "main;parse;parse", "main;read;io_schedule!",
		    "main;futex_wait!;schedule!", "+", "");
}

static uint32_t add_thread(struct chunk *chunk, int tid)
{
	chunk_string comm = chunk_add_string(chunk, tid % 2 ? "app" : "db");

	return chunk_add(chunk, threads, tid, tid, comm, comm,
			 .cgroup = add_cgroup(chunk, tid % 2 ? "/app" : "/db"));
}

/* `asleep` is the span that the thread is in, if it has a start. */
static void add_waits(struct chunk *chunk, int tid, struct chunk_wait_span *asleep, uint64_t *seed)
{
	uint32_t period = chunk_add(chunk, wait_periods, chunk->since, chunk->until, 1000);
	uint32_t thread = add_thread(chunk, tid);
	uint32_t other = add_thread(chunk, tid % THREADS + 1);

	if (asleep->start && random_below(seed, 4) == 0) {
		chunk_add(chunk, wait_spans, asleep->start, thread, .waker = other,
			  .length_us = (uint64_t)(chunk->since - asleep->start) / 1000 + 100);
		asleep->start = 0;
	}
	if (asleep->start)
		return;
	chunk_add(chunk, thread_times, period, thread, 1000 * random_below(seed, 300),
		  .cpu_wait_us = 5000);
	chunk_add(chunk, contenders, period, thread, other, .us = 5000);
	chunk_add(chunk, wait_sums, period, thread, add_stack(chunk, pick_stack(seed)), other,
		  .count = 3, .us = 90000, .longest_age_us = 800000,
		  .longest_us = 40000 + random_below(seed, 9000));
	if (random_below(seed, 3) == 0) {
		asleep->start = chunk->until - 100 * MILLISECOND;
		chunk_add(chunk, wait_spans, asleep->start, thread,
			  .stack = add_stack(chunk, pick_stack(seed)));
	}
}

static void add_task_and_reading(struct chunk *chunk, int tid, uint64_t *seed)
{
	uint32_t cgroup = chunk->threads.items[add_thread(chunk, tid)].cgroup;
	uint32_t task = chunk_add(chunk, tasks, AT(0), tid, tid, .cgroup = cgroup);
	bool is_level = tid > 2;
	uint32_t measure =
		chunk_add(chunk, measures, chunk_add_string(chunk, is_level ? "memory" : "cycles"),
			  .flags = is_level ? CHUNK_MEASURE_LEVEL : 0);

	chunk_add(chunk, names, chunk->since, task,
		  .name = chunk_add_string(chunk, pick(seed, "app", "app", "db")));
	if (random_below(seed, 2))
		chunk_add(chunk, readings, chunk->since, chunk->until, random_below(seed, 1000),
			  .series = chunk_add(chunk, series, AT(0), measure, .cgroup = cgroup));
}

static void record(struct recording *recording, uint64_t *seed)
{
	struct chunk_wait_span asleep[THREADS + 1] = { 0 };

	for (int second = 0; second < SECONDS; second += 1 + (random_below(seed, 12) == 0)) {
		struct chunk *chunk = add_chunk(recording, second, second + 1);

		chunk->scope = chunk_add_string(chunk, "/");
		for (int i = 0; i < 8; i++) {
			int tid = 1 + (int)random_below(seed, THREADS);

			add_sample(chunk, second + i / 8.0, pick(seed, "cpu-clock", "begin", "end"),
				   1000 + (int64_t)random_below(seed, PERIOD),
				   tid % 2 ? "/app" : "/db", tid % 2 ? "app" : "db", tid,
				   (int16_t)(i % 2), pick_stack(seed),
				   .flags = random_below(seed, 9) ? 0 : CHUNK_SAMPLE_TRUNCATED);
		}
		for (int tid = 1; tid <= THREADS; tid++) {
			add_waits(chunk, tid, &asleep[tid], seed);
			add_task_and_reading(chunk, tid, seed);
		}
		if (random_below(seed, 6) == 0)
			chunk_add_loss(chunk, LOSS_LOST_RECORDS, 3);
	}
	recording->source.is_store = true;
}

enum kind {
	LEAVES,
	CHILDREN,
	STACKS,
	INTERVALS,
	QUALITY,
	FLAME,
	BUILDS,
	TALLY,
	STEPS,
	TASKS,
	BREAKDOWN,
	CGROUP_WAITS,
	LATENCY,
	INVENTORY,
	EVENTS,
	PERFETTO,
	PERFDATA,
	SNAPSHOT,
	KINDS
};

/* The result of one analysis, which ends up in `stream`. */
struct answer {
	FILE *stream;
	struct profile profile;
	struct flame flame;
	struct builds builds;
	struct tally tally;
	struct task_list tasks;
	struct breakdown breakdown;
	struct cgroup_waits waits;
	struct pairing pairing;
	struct latency latency;
	struct inventory inventory;
	struct selection misspelt;
	struct event_listing listing;
	struct snapshot snapshot;
	bool found;
};

static int print_profile(struct profile *profile, void *stream, struct hc_error *error)
{
	profile_sort(profile);
	return report_print_json(profile, 0, stream, error);
}

static int print_tally(const struct tally *tally, void *stream, struct hc_error *error)
{
	return stat_print_json(tally, stream, error);
}

static void ask(struct scan *scan, enum kind kind, const struct selection *selection,
		struct answer *a)
{
	*a = (struct answer){ fdopen(memfd_create("answer", 0), "w+"), .misspelt = *selection };
	a->profile.mode = kind == CHILDREN ? PROFILE_CHILDREN : PROFILE_LEAVES;
	assert_int_equal(keys_parse("cgroup,pid,cpu,symbol,time:5s", &a->profile.keys, NULL), 0);
	switch (kind) {
	case STACKS:
		a->profile = folded_profile();
		return profile_scan(scan, &a->profile, selection);
	case INTERVALS:
		return profile_scan_intervals(scan, &a->profile, selection, 3 * SECOND,
					      print_profile, a->stream);
	case QUALITY:
		return quality_scan(scan, &a->profile.quality, selection);
	case FLAME:
		return flame_scan(scan, &a->flame, selection);
	case BUILDS:
		return builds_scan(scan, &a->builds, selection, BUILD_AFTER);
	case TALLY:
		return (void)tally_scan(scan, &a->tally, selection);
	case STEPS:
		return tally_scan_steps(scan, selection, 2 * SECOND, print_tally, a->stream);
	case TASKS:
		return task_list_scan(scan, &a->tasks, selection);
	case BREAKDOWN:
		return breakdown_scan(scan, &a->breakdown, selection);
	case CGROUP_WAITS:
		return cgroup_waits_scan(scan, &a->waits, selection);
	case LATENCY:
		assert_int_equal(pairing_make(&a->pairing, "begin", "end", "tid", NULL), 0);
		assert_int_equal(keys_parse("pid", &a->latency.keys, NULL), 0);
		a->latency.pairs.pairing = &a->pairing;
		return latency_scan(scan, &a->latency, selection);
	case INVENTORY:
		a->misspelt.comms = (struct patterns){ { "ap" }, 1 };
		a->inventory.selection = &a->misspelt;
		inventory_scan(scan, &a->inventory);
		return task_list_scan(scan, &a->tasks, selection);
	case EVENTS:
		a->listing = (struct event_listing){ a->stream, .json = true };
		return events_scan(scan, &a->listing, selection);
	case PERFETTO:
		return perfetto_export_scan(scan, selection, a->stream, &a->snapshot.coverage,
					    &a->found);
	case PERFDATA:
		return perfdata_export_scan(scan, selection, fileno(a->stream), true,
					    &a->snapshot.coverage, &a->found);
	case SNAPSHOT:
		return snapshot_scan(scan, &a->snapshot, selection, fileno(a->stream), "snapshot");
	default:
		return profile_scan(scan, &a->profile, selection);
	}
}

static void print_flame(const struct flame *flame, FILE *stream)
{
	array_for_each(cell, &flame->sides->cells) {
		const struct flame_event *event = &flame->events.items[cell->event];

		fprintf(stream, "%s %g %s %u %" PRIu64 " %" PRIu64, flame_text(flame, event->name),
			event->truncated[0],
			flame_text(flame, flame->cgroups.items[cell->cgroup].path), cell->step,
			cell->weight.samples, cell->weight.period);
		for (uint32_t node = cell->node; node; node = flame->nodes.items[node].caller)
			fprintf(stream, " %s",
				flame_text(
					flame,
					flame->frames.items[flame->nodes.items[node].frame].name));
	}
}

/* What no renderer shows by itself. Those that were not asked for are empty. */
static void print_rest(const struct answer *a)
{
	print_flame(&a->flame, a->stream);
	array_for_each(build, &a->builds.list) {
		fputs(builds_text(&a->builds, build->binary), a->stream);
		fwrite(build->sides, sizeof(build->sides), 1, a->stream);
	}
	array_for_each(function, &a->builds.functions)
		fwrite(function, sizeof(*function), 1, a->stream);
	array_for_each(wait, &a->waits.rows)
		fprintf(a->stream, "%s %" PRId64 " %" PRId64,
			string_pool_get(&a->waits.paths, wait->path), wait->on_cpu_ns,
			a->waits.watched_ns);
	for (enum defect defect = 0; defect < DEFECT_COUNT; defect++)
		array_for_each(blamed, &a->profile.quality.defects[defect].binaries)
			fwrite(blamed->by_cause, sizeof(blamed->by_cause), 1, a->stream);
	for (uint32_t i = 1; i < string_pool_count(&a->inventory.values[SELECTOR_COMM]); i++)
		fputs(string_pool_get(&a->inventory.values[SELECTOR_COMM], i), a->stream);
}

static int print(enum kind kind, struct answer *a)
{
	print_rest(a);
	switch (kind) {
	case LEAVES:
	case CHILDREN:
		return print_profile(&a->profile, a->stream, NULL);
	case STACKS:
		for (uint32_t event = 0; event < a->profile.events.count; event++)
			assert_int_equal(folded_print(&a->profile, event, a->stream, NULL), 0);
		return 0;
	case TALLY:
		return print_tally(&a->tally, a->stream, NULL);
	case TASKS:
		return ps_print_json(&a->tasks, 0, a->stream, NULL);
	case BREAKDOWN:
		return why_print_json(&a->breakdown, 0, a->stream, NULL);
	case LATENCY:
		return latency_print(
			&(struct latency_printer){ &a->latency, a->stream, .as_json = true }, NULL);
	default:
		return 0;
	}
}

static void answer_free(struct answer *a)
{
	fclose(a->stream);
	profile_free(&a->profile);
	flame_free(&a->flame);
	builds_free(&a->builds);
	tally_free(&a->tally);
	task_list_free(&a->tasks);
	breakdown_free(&a->breakdown);
	cgroup_waits_free(&a->waits);
	latency_free(&a->latency);
	inventory_free(&a->inventory);
	snapshot_free(&a->snapshot);
}

static struct buffer take_bytes(enum kind kind, struct answer *a)
{
	struct buffer bytes = { 0 };

	assert_int_equal(print(kind, a), 0);
	fflush(a->stream);

	size_t size = (size_t)lseek(fileno(a->stream), 0, SEEK_END);

	assert_true(size > 0);
	bytes.size = (size_t)pread(fileno(a->stream), buffer_reserve(&bytes, size), size, 0);
	answer_free(a);
	return bytes;
}

static void assert_same(enum kind kind, struct answer *a, const struct buffer *expected)
{
	AUTO_BUFFER struct buffer bytes = take_bytes(kind, a);

	if (bytes.size != expected->size || memcmp(bytes.data, expected->data, bytes.size) != 0)
		fail_msg("analysis %d gave\n%.*s\nin place of\n%.*s", kind, (int)bytes.size,
			 bytes.data, (int)expected->size, expected->data);
}

/* Cuts the chunks into three stretches, any of which may be empty, and merges them from the last.
 */
static void merge_stretches(struct recording *recording, enum kind kind,
			    const struct selection *selection, struct answer *answers,
			    uint64_t *seed)
{
	struct scan scans[3];
	struct hc_error error;
	size_t next = 0;

	for (size_t i = 0; i < LENGTH(scans); i++) {
		size_t left = recording->chunks.count - next;
		size_t end = next + (i + 1 < LENGTH(scans) ? random_below(seed, left + 1) : left);

		scans[i] = (struct scan){ &recording->source, .follows = i > 0 };
		ask(&scans[i], kind, selection, &answers[i]);
		for (; next < end; next++)
			assert_done(scan_feed(recording->chunks.items[next], &scans[i], &error) ==
					    0,
				    error);
	}
	for (size_t i = LENGTH(scans); --i > 0; answer_free(&answers[i]))
		assert_done(scan_merge(&scans[i - 1], &scans[i], &error) == 0, error);
	assert_done(scan_finish(&scans[0], &error) == 0, error);
}

static void alone_together_and_merged_are_the_same(void **state UNUSED)
{
	AUTO_FREE struct answer *answers = calloc(KINDS, sizeof(*answers));
	struct hc_error error;

	for (uint64_t round = 0; round < SEEDS; round++) {
		RECORDING(recording);
		uint64_t seed = round;
		struct selection selection = { AT(round * 1.25), AT(SECONDS - round % 3),
					       .cgroups = { { "/app" }, round % 2 } };
		struct scan scan = { .source = &recording.source };
		struct buffer alone[KINDS];

		record(&recording, &seed);
		for (enum kind kind = 0; kind < KINDS; kind++) {
			ask(&scan, kind, &selection, answers);
			assert_done(scan_run(&scan, &error) == 0, error);
			alone[kind] = take_bytes(kind, answers);
			merge_stretches(&recording, kind, &selection, answers, &seed);
			assert_same(kind, answers, &alone[kind]);
		}
		for (enum kind kind = 0; kind < KINDS; kind++)
			ask(&scan, kind, &selection, &answers[kind]);
		assert_done(scan_run(&scan, &error) == 0, error);
		for (enum kind kind = 0; kind < KINDS; kind++) {
			assert_same(kind, &answers[kind], &alone[kind]);
			buffer_free(&alone[kind]);
		}
	}
}

static void folding_keeps_the_totals_and_the_heavy_stacks(void **state UNUSED)
{
	RECORDING(recording);
	AUTO_PROFILE struct profile profile = folded_profile();
	struct selection all = everything();
	char text[4096] = "";
	FILE *stream = fmemopen(text, sizeof(text), "w");

	for (int second = 0; second < 20; second++) {
		struct chunk *chunk = add_chunk(&recording, second, second + 1);

		for (int i = 0; i < 30; i++) {
			snprintf(text, sizeof(text), "main;f%d_%d;leaf", second, i);
			add_sample(chunk, .time = second, .stack = i < 10 ? "main;hot" : text);
		}
	}
	profile.most_rows = 16;
	assert_int_equal(scan_alone(&recording.source, NULL, profile_scan, &profile, &all), 0);
	assert_int_equal(folded_print(&profile, 0, stream, NULL), 0);
	fclose(stream);
	assert_string_equal(text, "app;main;hot 200\napp;[rare];leaf 400\n");
	assert_int_equal(profile.coverage.losses.count, 1);
	assert_string_equal(profile.coverage.losses.items->kind, "rare-stacks");
	assert_int_equal(profile.coverage.losses.items->count, 400);
}

static int check_second(const struct selected *selected, void *next, struct hc_error *error UNUSED)
{
	const struct chunk *chunk = selected->chunk;
	const struct chunk_sample *sample = array_last(&chunk->samples);

	assert_int_equal(chunk->since, AT((*(int *)next)++));
	assert_string_equal(thread_name(chunk, sample->thread, NULL), "last");
	assert_true(selected->threads[sample->thread]);
	return 0;
}

static void a_spool_gives_back_what_went_to_its_file(void **state UNUSED)
{
	RECORDING(recording);
	CLEANUP(spool_free) struct spool spool = { 0 };
	struct selected selected = { .chunk = add_chunk(&recording, 0, 1) };
	struct chunk *chunk = recording.chunks.items[0];
	struct selection all = everything();
	row_flags flags = { 0 };
	int count = 0;

	assert_non_null(row_set_extend(&chunk->samples.set,
				       SPOOL_MEMORY / 3 / sizeof(struct chunk_sample)));
	add_sample(chunk, .comm = "last");
	assert_true(selected_apply(&selected, &all, &flags));
	for (int second = 0; second < 4; second++) {
		chunk->since = AT(second);
		assert_int_equal(spool_add(&spool, &selected, NULL), 0);
	}
	array_free(&flags);
	chunk_clear(chunk);
	assert_true(spool.file_size > 0 && spool.size - spool.file_size <= SPOOL_MEMORY);
	assert_int_equal(spool_visit_all(&spool, check_second, &count, NULL), 0);
	assert_int_equal(count, 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(alone_together_and_merged_are_the_same),
		cmocka_unit_test(folding_keeps_the_totals_and_the_heavy_stacks),
		cmocka_unit_test(a_spool_gives_back_what_went_to_its_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
