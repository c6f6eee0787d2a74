/* The tree, the counters' accounts and the tally together. Only the hardware is simulated. */
#include <stdio.h>

#include "unit/scan/recording.h"

#include "analysis/readings/tally.h"
#include "analysis/readings/tally_scan.h"
#include "collect/counters/counters.h"

#define EVENT "page-faults"

enum {
	MOST_CGROUPS = 48,
	TASKS = 3,
	ITEMS = MOST_CGROUPS + TASKS,
	FIRST_PID = 100,
	NONE = -1
};

struct pending {
	uint64_t cgroup;
	pid_t pid;
	struct charge charge;
};

struct rig {
	struct attribution attribution; /* hands over `pending` at each reading */
	ARRAY(struct pending) pending;
	struct hierarchy hierarchy;
	struct meter *meter;
	struct meter_operations operations;
	const struct meter_operations *real;
	bool refuse;
	struct recording recording;
	int seconds;
};

/* An opener has no context. */
static struct rig rig; // NOLINT(*-non-const-global-variables)

static void collect(struct attribution *attribution, struct readings_writer *writer UNUSED)
{
	array_for_each(item, &rig.pending)
		attribution->plan->charge(attribution->plan->context, item->cgroup, item->pid,
					  &item->charge);
	rig.pending.count = 0;
}

static void close_nothing(struct attribution *attribution UNUSED)
{
}

static struct attribution *open_rig(const struct attribution_plan *plan,
				    struct hc_error *error UNUSED)
{
	static const struct attribution_operations operations = { .collect = collect,
								  .close = close_nothing };

	rig.attribution = (struct attribution){ &operations, plan, .available = 1 };
	return &rig.attribution;
}

static int start_or_refuse(struct meter *meter, struct monitor *monitor, struct hc_error *error)
{
	return rig.refuse ? error_set(error, ENOSPC, "refused")
			  : rig.real->start(meter, monitor, error);
}

static void rig_start(const char *events)
{
	struct hc_error error;

	rig = (struct rig){ 0 };
	hierarchy_add(&rig.hierarchy, NULL, 1, "/");
	rig.meter = counters_open(&(struct counters_options){ events, .open = open_rig },
				  &rig.hierarchy, &error);
	assert_done(rig.meter, error);
	rig.real = rig.meter->operations;
	rig.operations = *rig.real;
	rig.operations.start = start_or_refuse;
	rig.meter->operations = &rig.operations;
	assert_done(meter_attach(rig.meter, &rig.hierarchy, &error) == 0, error);
}

static void rig_stop(void)
{
	meter_close(rig.meter);
	hierarchy_free(&rig.hierarchy);
	recording_free(&rig.recording);
	array_free(&rig.pending);
}

static void charge(uint64_t cgroup, pid_t pid, const struct charge *amount)
{
	assert_true(array_append(&rig.pending, (struct pending){ cgroup, pid, *amount }));
}

/* Takes a reading, and tallies that second. */
static void rig_read(struct tally *tally)
{
	struct chunk *chunk = add_chunk(&rig.recording, rig.seconds, rig.seconds + 1);
	struct readings_writer writer = { chunk, chunk->since, chunk->until, 2,
					  .is_full = rig.seconds % 50 == 0 };
	struct selection selection = { .since = chunk->since, .until = chunk->until };
	struct hc_error error;

	rig.seconds++;
	meter_read(rig.meter, &writer);
	hierarchy_prune(&rig.hierarchy);
	assert_done(scan_alone(&rig.recording.source, &error, tally_scan, tally, &selection) == 0,
		    error);
}

/*
 * The model stores what the tree looks up, and rewrites it at each step as the rules say. Its items
 * are the cgroups, whose ids are their indexes plus one, and then the tasks.
 */
struct item {
	bool exists;
	bool removed;
	int cgroup; /* a cgroup's parent, or a task's cgroup */
	char path[4 * MOST_CGROUPS];
	bool monitored;
	unsigned users;
	int above; /* the monitor that it is charged to, or if it has one, that one's parent */
	uint64_t self;
	uint64_t total;
};

struct model {
	struct item items[ITEMS];
	int cgroup_count;
	uint64_t seed;
	uint64_t charged;
};

static pid_t pid_of(int index)
{
	return index < MOST_CGROUPS ? 0 : FIRST_PID + index;
}

static int place_of(const struct model *model, int index)
{
	return pid_of(index) ? model->items[index].cgroup : index;
}

static struct cgroup_node *node_of(const struct model *model, int index)
{
	return hierarchy_find(&rig.hierarchy, (uint64_t)place_of(model, index) + 1);
}

static int owner_of(const struct model *model, int index)
{
	return model->items[index].monitored ? index : model->items[index].above;
}

static bool is_below(const struct model *model, int item, int top)
{
	while (item != NONE && item != top)
		item = model->items[item].cgroup;
	return item == top;
}

static int pick(struct model *model, int limit)
{
	for (;;) {
		int index = (int)random_below(&model->seed, (uint64_t)limit);

		if (model->items[index].exists && !model->items[index].removed)
			return index;
	}
}

static void start(struct model *model)
{
	int index = pick(model, ITEMS);
	struct item *chosen = &model->items[index];

	rig.refuse = random_below(&model->seed, 4) == 0;

	bool started = monitor_start(rig.meter, node_of(model, index), pid_of(index), NULL);

	assert_int_equal(started, chosen->monitored || !rig.refuse);
	chosen->users += started;
	if (!started || chosen->monitored)
		return;
	chosen->monitored = true;
	for (int other = 0; other < ITEMS; other++)
		if (other != index && model->items[other].exists && is_below(model, other, index) &&
		    model->items[other].above == chosen->above)
			model->items[other].above = index;
}

static void stop(struct model *model)
{
	int index = pick(model, ITEMS);

	if (model->items[index].users) {
		model->items[index].users--;
		monitor_stop(monitor_find(rig.meter, node_of(model, index), pid_of(index)));
	}
}

static void create(struct model *model)
{
	int parent = pick(model, MOST_CGROUPS);
	struct item made = { true, .cgroup = parent, .above = owner_of(model, parent) };
	/* Few names, so that paths come back, and one that sorts between a parent and its child. */
	const char *name = (const char *[]){ "a", "a-", "b" }[random_below(&model->seed, 3)];

	stpcpy(stpcpy(stpcpy(made.path, parent ? model->items[parent].path : ""), "/"), name);
	if (model->cgroup_count == MOST_CGROUPS ||
	    strcmp(hierarchy_locate(&rig.hierarchy, made.path)->path, made.path) == 0)
		return;
	model->items[model->cgroup_count++] = made;
	assert_non_null(hierarchy_add(&rig.hierarchy, node_of(model, parent),
				      (uint64_t)model->cgroup_count, made.path));
}

static void remove_one(struct model *model)
{
	int index = pick(model, MOST_CGROUPS);

	for (int task = MOST_CGROUPS; task < ITEMS; task++)
		if (is_below(model, task, index))
			return;
	hierarchy_remove(&rig.hierarchy, node_of(model, index));
	for (int other = 0; other < model->cgroup_count; other++)
		model->items[other].removed |= is_below(model, other, index);
}

static void move(struct model *model)
{
	struct item *task = &model->items[MOST_CGROUPS + random_below(&model->seed, TASKS)];

	task->cgroup = pick(model, MOST_CGROUPS);
	task->above = owner_of(model, task->cgroup);
}

/* Removed cgroups run too, since they did until they went. */
static void run_all(struct model *model)
{
	for (int index = 0; index < ITEMS; index++)
		model->items[index].self = model->items[index].total = 0;
	for (int index = 0; index < ITEMS; index++) {
		uint64_t amount = random_below(&model->seed, 1000);

		if (!model->items[index].exists || (!pid_of(index) && amount % 3 == 0))
			continue;
		charge((uint64_t)place_of(model, index) + 1, pid_of(index),
		       &(struct charge){ .counts.values = { amount } });
		model->charged += amount;
		model->items[owner_of(model, index)].self += amount;
		for (int up = owner_of(model, index); up != NONE; up = model->items[up].above)
			model->items[up].total += amount;
	}
}

static void check_tally(const struct model *model, const struct tally *tally)
{
	size_t unseen = 0;

	for (int index = 0; index < ITEMS; index++)
		unseen += model->items[index].monitored;
	for (size_t row = 0; row < tally->nodes.count; row++) {
		const struct tally_node *node = &tally->nodes.items[row];
		const struct tally_value *value = tally_find(tally, row, EVENT);
		int index = node->pid ? node->pid - FIRST_PID : (int)node->id - 1;
		const struct item *item = &model->items[index];

		assert_true(item->monitored && value->has_self && value->has_total);
		/* Where a task was before it moved. */
		if ((int)node->id - 1 != place_of(model, index)) {
			assert_true(node->ended && value->total == 0);
			continue;
		}
		assert_string_equal(node->path, model->items[place_of(model, index)].path);
		assert_int_equal(value->self, item->self);
		assert_int_equal(value->total, item->total);
		assert_int_equal(node->parent == ROW_NONE ? 0 : tally->nodes.items[node->parent].id,
				 item->above + 1);
		unseen--;
	}
	assert_int_equal(unseen, 0);
}

static void end_monitors(struct model *model)
{
	for (int index = 1; index < ITEMS; index++) {
		struct item *item = &model->items[index];

		item->exists &= !item->removed;
		if (!item->monitored || (item->users && item->exists))
			continue;
		item->monitored = false;
		for (int other = 0; other < ITEMS; other++)
			if (model->items[other].above == index)
				model->items[other].above = item->above;
	}
}

static int index_of(const struct monitor *monitor)
{
	if (!monitor)
		return NONE;
	return monitor->pid ? monitor->pid - FIRST_PID : (int)monitor->cgroup->id - 1;
}

/* The tree learns that a task has moved when it next runs. */
static void check_tree(const struct model *model, bool tasks_have_run)
{
	for (int index = 0; index < ITEMS; index++) {
		if (!model->items[index].exists)
			continue;

		struct monitor *owner =
			monitor_owner(rig.meter, node_of(model, index), pid_of(index));

		assert_int_equal(index_of(owner), owner_of(model, index));
		if (model->items[index].monitored && (tasks_have_run || !pid_of(index)))
			assert_int_equal(index_of(monitor_parent(rig.meter, owner)),
					 model->items[index].above);
	}
}

static void play(uint64_t seed)
{
	static void (*const steps[])(struct model *) = { start,  start,  start,      stop, stop,
							 create, create, remove_one, move, create };
	struct model model = { { { true, false, NONE, "/", true, .above = NONE } }, 1, seed, 0 };
	AUTO_TALLY struct tally whole = { 0 };

	for (int task = MOST_CGROUPS; task < ITEMS; task++)
		model.items[task].exists = true;
	rig_start(EVENT);
	while (rig.seconds < 40) {
		AUTO_TALLY struct tally tally = { 0 };

		for (uint64_t count = random_below(&model.seed, 12); count > 0; count--) {
			steps[random_below(&model.seed, LENGTH(steps))](&model);
			check_tree(&model, false);
		}
		run_all(&model);
		rig_read(&tally);
		check_tally(&model, &tally);
		end_monitors(&model);
		check_tree(&model, true);
	}
	assert_int_equal(scan_alone(&rig.recording.source, NULL, tally_scan, &whole,
				    (&(struct selection){ .until = AFTER_ALL_TIME })),
			 0);
	assert_int_equal(tally_find(&whole, 0, EVENT)->total, model.charged);
	rig_stop();
}

static void the_tree_agrees_with_a_naive_model(UNUSED void **state)
{
	for (uint64_t seed = 1; seed <= 60; seed++)
		play(seed);
}

static void a_multiplexed_count_is_scaled_and_marked(UNUSED void **state)
{
	AUTO_TALLY struct tally tally = { 0 };

	rig_start(EVENT);
	monitor_start(rig.meter, hierarchy_add(&rig.hierarchy, rig.hierarchy.root, 2, "/a"), 0,
		      NULL);
	monitor_start(rig.meter, hierarchy_add(&rig.hierarchy, rig.hierarchy.root, 3, "/b"), 0,
		      NULL);
	monitor_start(rig.meter, hierarchy_add(&rig.hierarchy, rig.hierarchy.root, 4, "/c"), 0,
		      NULL);
	charge(2, 0, &(struct charge){ .counts = { { 400 }, { 10 }, { 300 } } });
	charge(3, 0, &(struct charge){ .counts = { { 400 }, { 7 }, { 0 } } });
	charge(4, 0, &(struct charge){ .counts = { { 400 }, { 0 }, { 400 } } });
	rig_read(&tally);

	assert_int_equal(tally_at(&tally, 1, 0)->total, 40);
	assert_true(tally_at(&tally, 1, 0)->scaled);
	assert_false(tally_at(&tally, 2, 0)->scaled);
	assert_false(tally_at(&tally, 3, 0)->has_total);
	assert_int_equal(tally_at(&tally, 0, 0)->total, 47);
	assert_true(tally_at(&tally, 0, 0)->scaled && tally_at(&tally, 0, 0)->partial);
	rig_stop();
}

static void a_cgroup_that_was_never_seen_is_charged_to_its_ancestor(UNUSED void **state)
{
	AUTO_TALLY struct tally tally = { 0 };

	rig_start(EVENT);
	monitor_start(rig.meter, hierarchy_add(&rig.hierarchy, rig.hierarchy.root, 2, "/a"), 0,
		      NULL);
	charge(9, 0, &(struct charge){ .counts.values = { 5 }, .ancestors = { 8, 2, 1 } });
	rig_read(&tally);

	assert_int_equal(tally_at(&tally, 1, 0)->self, 5);
	rig_stop();
}

static void an_event_that_the_host_lacks_stays_unknown_and_costs_no_rows(UNUSED void **state)
{
	rig_start(EVENT ",cycles");
	while (rig.seconds < 3) {
		AUTO_TALLY struct tally tally = { 0 };

		rig_read(&tally);
		assert_true(tally_find(&tally, 0, EVENT)->has_total);
		assert_true(tally_find(&tally, 0, "cycles")->watched);
		assert_false(tally_find(&tally, 0, "cycles")->has_total);
	}
	assert_int_equal((*array_last(&rig.recording.chunks))->readings.count, 0);
	rig_stop();
}

static void cgroups_past_the_limit_are_charged_to_their_ancestor(UNUSED void **state)
{
	AUTO_TALLY struct tally tally = { 0 };
	struct hc_error error;
	char path[32];

	rig_start(EVENT);
	for (uint64_t id = 2; id <= MOST_COUNTED_CGROUPS + 1; id++) {
		snprintf(path, sizeof(path), "/%d", (int)id);

		struct cgroup_node *made =
			hierarchy_add(&rig.hierarchy, rig.hierarchy.root, id, path);

		assert_int_equal(monitor_start(rig.meter, made, 0, &error) != NULL,
				 id <= MOST_COUNTED_CGROUPS);
		charge(id, 0, &(struct charge){ .counts.values = { 1 } });
	}
	rig_read(&tally);

	assert_contains(error.message, "the limit is 8192 cgroups");
	assert_int_equal(tally_at(&tally, 0, 0)->self, 1);
	assert_int_equal(tally_at(&tally, 0, 0)->total, MOST_COUNTED_CGROUPS);
	rig_stop();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_tree_agrees_with_a_naive_model),
		cmocka_unit_test(a_multiplexed_count_is_scaled_and_marked),
		cmocka_unit_test(a_cgroup_that_was_never_seen_is_charged_to_its_ancestor),
		cmocka_unit_test(an_event_that_the_host_lacks_stays_unknown_and_costs_no_rows),
		cmocka_unit_test(cgroups_past_the_limit_are_charged_to_their_ancestor),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
