/*
 * Some kernels skip the scheduler's tracepoints now and then. These tests make the real one do so,
 * by taking the hooks off for a while, which is why they include the sources.
 */
#include "collect/waits/wait_collector.c" /* NOLINT(bugprone-suspicious-include) */
#include "collect/waits/wait_probes.c"    /* NOLINT(bugprone-suspicious-include) */

#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "host/cgroupfs.h"
#include "unit/unit.h"

#define PHASE_NS (200 * MILLISECOND)

/* A child in a cgroup of its own. It spins at each byte that it is sent, until the next comes. */
struct rig {
	char cgroup[PATH_MAX + 64];
	pid_t child;
	int orders[2];
	int replies[2];
	struct wait_collector *collector;
	struct wait_tally sum;
};

static void add_entry(const struct wait_entry *entry, void *context)
{
	struct wait_tally *sum = &((struct rig *)context)->sum;

	if (entry->kind != ENTRY_TIME)
		return;
	sum->on_cpu += entry->tally.on_cpu;
	sum->cpu_wait += entry->tally.cpu_wait;
}

static void ignore_loss(uint64_t service UNUSED, enum loss_kind kind UNUSED, uint64_t count UNUSED,
			uint64_t since UNUSED, uint64_t until UNUSED, void *context UNUSED)
{
}

static struct wait_place place_of(const struct wait_identity *identity, void *context UNUSED)
{
	return (struct wait_place){ identity->cgroup, identity->cgroup, true };
}

static _Noreturn void obey(const struct rig *rig)
{
	for (char byte; read(rig->orders[0], &byte, 1) == 1;) {
		if (write(rig->replies[1], "", 1) != 1)
			break;
		fcntl(rig->orders[0], F_SETFL, O_NONBLOCK);
		while (read(rig->orders[0], &byte, 1) < 0)
			;
		fcntl(rig->orders[0], F_SETFL, 0);
	}
	_exit(0);
}

static void read_child_file(const struct rig *rig, const char *name, char *line, int size)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", rig->child, name);

	FILE *file = fopen(path, "re");

	assert_non_null(fgets(line, size, file));
	fclose(file);
}

static void start_spinning(const struct rig *rig)
{
	char byte;

	assert_int_equal(write(rig->orders[1], "", 1), 1);
	assert_int_equal(read(rig->replies[0], &byte, 1), 1);
}

static void stop_spinning(const struct rig *rig)
{
	char wchan[64] = "0";

	assert_int_equal(write(rig->orders[1], "", 1), 1);
	while (strcmp(wchan, "0") == 0)
		read_child_file(rig, "wchan", wchan, sizeof(wchan));
}

static int tear_down(void **state)
{
	AUTO_FREE struct rig *rig = *state;

	wait_collector_free(rig->collector);
	if (rig->child > 0 && kill(rig->child, SIGKILL) == 0)
		waitpid(rig->child, NULL, 0);
	rmdir(rig->cgroup);
	return 0;
}

static struct rig *set_up(void **state)
{
	struct rig *rig = *state = calloc(1, sizeof(*rig));
	struct cgroup_layout layout;
	struct hc_error error = { .message = "cannot make a cgroup; that takes root" };
	char path[sizeof(rig->cgroup) + 16];

	/* First, or the child's copies of their descriptors would keep the hooks on. */
	assert_true(pipe(rig->orders) == 0 && pipe(rig->replies) == 0);
	if ((rig->child = fork()) == 0)
		obey(rig);
	assert_int_equal(cgroup_layout_read(PROCFS_ROOT, &layout, NULL), 0);
	snprintf(path, sizeof(path), "/hindcast-test-%d", getpid());
	snprintf(rig->cgroup, sizeof(rig->cgroup), "%s%.32s", layout.sampled.mount, path);
	if (mkdir(rig->cgroup, 0755) == 0)
		rig->collector = wait_collector_start(
			&(struct wait_options){ MILLISECOND, cgroup_id_of(&layout.sampled, path),
						.perf_event_on_v1 = layout.sampled.version == 1 },
			&(struct wait_listener){ add_entry, ignore_loss, place_of, .context = rig },
			&error);
	if (!rig->collector) {
		print_message("%s\n", error.message);
		skip();
	}
	snprintf(path, sizeof(path), "%s/cgroup.procs", rig->cgroup);

	AUTO_CLOSE int members = open(path, O_WRONLY | O_CLOEXEC);

	assert_true(dprintf(members, "%d", rig->child) > 0);
	start_spinning(rig);
	stop_spinning(rig);
	return rig;
}

static void watch_switches(const struct rig *rig, bool on)
{
	struct waits_bpf *program = rig->collector->gathered.probes->program;

	bpf_link__destroy(program->links.on_switch);
	program->links.on_switch = on ? bpf_program__attach(program->progs.on_switch) : NULL;
}

static void let_time_pass(void)
{
	usleep(PHASE_NS / MICROSECOND);
}

static void assert_no_more_than_the_scheduler_counted(struct rig *rig)
{
	char line[128];
	char *rest;

	wait_collector_close(rig->collector);
	read_child_file(rig, "schedstat", line, sizeof(line));

	uint64_t ran = strtoull(line, &rest, 10);
	uint64_t waited = strtoull(rest, NULL, 10);

	assert_in_range(rig->sum.cpu_wait, 0, waited + PHASE_NS / 4);
	assert_in_range(rig->sum.on_cpu, 0, ran + waited + PHASE_NS / 4);
}

static void a_thread_that_got_its_cpu_unseen_is_not_waiting_for_it(void **state)
{
	struct rig *rig = set_up(state);

	watch_switches(rig, false);
	start_spinning(rig);
	let_time_pass();
	wait_collector_close(rig->collector);
	watch_switches(rig, true);
	stop_spinning(rig);
	assert_no_more_than_the_scheduler_counted(rig);
}

static void a_sleep_that_began_and_ended_unseen_is_no_wait_for_a_cpu(void **state)
{
	struct rig *rig = set_up(state);
	struct waits_bpf *program = rig->collector->gathered.probes->program;

	watch_switches(rig, false);
	start_spinning(rig);
	stop_spinning(rig);
	bpf_link__destroy(TAKE(program->links.on_waking));
	let_time_pass();
	watch_switches(rig, true);
	start_spinning(rig);
	stop_spinning(rig);
	assert_no_more_than_the_scheduler_counted(rig);
}

static void a_thread_that_left_its_cpu_unseen_is_not_running(void **state)
{
	struct rig *rig = set_up(state);

	start_spinning(rig);
	watch_switches(rig, false);
	stop_spinning(rig);
	let_time_pass();
	assert_no_more_than_the_scheduler_counted(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(a_thread_that_got_its_cpu_unseen_is_not_waiting_for_it,
					  tear_down),
		cmocka_unit_test_teardown(a_sleep_that_began_and_ended_unseen_is_no_wait_for_a_cpu,
					  tear_down),
		cmocka_unit_test_teardown(a_thread_that_left_its_cpu_unseen_is_not_running,
					  tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
