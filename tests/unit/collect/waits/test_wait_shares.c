/* Two services share the real kernel's maps, which are made small so that few threads fill them. */
#include "collect/waits/wait_collector.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "host/cgroupfs.h"
#include "host/procfs.h"
#include "unit/unit.h"

enum {
	THREAD_LIMIT = 64,
	SLEEPERS = 100,
	SHORT_THREADS = 400,
};

struct service {
	char directory[PATH_MAX + 64];
	uint64_t id;
	pid_t process;
	uint64_t threads;
	struct wait_tally sum;
	uint64_t cpu_waits;
	uint64_t losses[LOSS_KIND_COUNT];
};

struct rig {
	struct service scope, tenant, neighbour;
	struct wait_collector *collector;
};

static struct service *service_of(struct rig *rig, uint64_t id)
{
	return id == rig->tenant.id      ? &rig->tenant
	       : id == rig->neighbour.id ? &rig->neighbour
					 : &rig->scope;
}

static void add_entry(const struct wait_entry *entry, void *rig)
{
	struct service *service = service_of(rig, entry->self.cgroup);

	if (entry->kind != ENTRY_TIME)
		return;
	service->sum.on_cpu += entry->tally.on_cpu;
	service->sum.cpu_wait += entry->tally.cpu_wait;
	service->sum.unexplained += entry->tally.unexplained;
	for (size_t index = 0; index < WAIT_CLASS_COUNT; index++)
		service->cpu_waits += entry->tally.cpu_waits[index];
}

static void add_loss(uint64_t id, enum loss_kind kind, uint64_t count, uint64_t since UNUSED,
		     uint64_t until UNUSED, void *rig)
{
	service_of(rig, id)->losses[kind] += count;
}

static struct wait_place place_of(const struct wait_identity *identity, void *context UNUSED)
{
	return (struct wait_place){ identity->cgroup, identity->cgroup, true };
}

static uint64_t count_threads(uint64_t id, void *rig)
{
	return service_of(rig, id)->threads;
}

static bool make_cgroup(struct service *service, const struct cgroup_layout *layout,
			const char *suffix)
{
	char path[64];

	snprintf(path, sizeof(path), "/hindcast-test-%d%s", getpid(), suffix);
	snprintf(service->directory, sizeof(service->directory), "%s%s", layout->sampled.mount,
		 path);
	return mkdir(service->directory, 0755) == 0 &&
	       (service->id = cgroup_id_of(&layout->sampled, path));
}

static struct rig *set_up(void **state)
{
	struct rig *rig = *state = calloc(1, sizeof(*rig));
	struct hc_error error = { .message = "cannot make a cgroup; that takes root" };
	struct cgroup_layout layout;

	assert_int_equal(cgroup_layout_read(PROCFS_ROOT, &layout, NULL), 0);
	if (make_cgroup(&rig->scope, &layout, "") &&
	    make_cgroup(&rig->tenant, &layout, "/tenant") &&
	    make_cgroup(&rig->neighbour, &layout, "/neighbour"))
		rig->collector = wait_collector_start(
			&(struct wait_options){ MILLISECOND, rig->scope.id,
						layout.sampled.version == 1,
						.thread_limit = THREAD_LIMIT },
			&(struct wait_listener){ add_entry, add_loss, place_of, count_threads,
						 .context = rig },
			&error);
	if (!rig->collector) {
		print_message("%s\n", error.message);
		skip();
	}
	return rig;
}

static int tear_down(void **state)
{
	AUTO_FREE struct rig *rig = *state;
	const struct service *services[] = { &rig->tenant, &rig->neighbour, &rig->scope };

	wait_collector_free(rig->collector);
	for (size_t index = 0; index < LENGTH(services); index++) {
		if (services[index]->process > 0 && kill(services[index]->process, SIGKILL) == 0)
			waitpid(services[index]->process, NULL, 0);
		rmdir(services[index]->directory);
	}
	return 0;
}

static void *work(void *stays)
{
	while (thread_cpu_ns() < 200 * MICROSECOND)
		;
	if (stays)
		pause();
	return NULL;
}

/* Returns when a process of the service has started so many threads, which stay or end at once. */
static void run_threads(struct service *service, unsigned count, bool stay)
{
	char path[sizeof(service->directory) + 16];
	int ready[2];
	char byte;

	snprintf(path, sizeof(path), "%s/cgroup.procs", service->directory);
	assert_int_equal(pipe(ready), 0);
	if ((service->process = fork()) == 0) {
		pthread_t thread;

		dprintf(open(path, O_WRONLY), "0");
		while (count-- && pthread_create(&thread, NULL, work, stay ? service : NULL) == 0)
			if (!stay)
				pthread_join(thread, NULL);
		_exit(write(ready[1], "", 1) == 1 && pause());
	}
	service->threads = 1 + (stay ? count : 0);
	close(ready[1]);
	assert_int_equal(read(ready[0], &byte, 1), 1);
	close(ready[0]);
}

static void threads_beyond_a_share_of_the_map_are_totalled(void **state)
{
	struct rig *rig = set_up(state);
	struct service *tenant = &rig->tenant;
	const uint64_t unfollowed = 1 + SLEEPERS - THREAD_LIMIT * 3 / 4;

	run_threads(tenant, SLEEPERS, true);
	wait_collector_read(rig->collector);
	run_threads(&rig->neighbour, 2, true);
	/* The ring is small too, so a scan finds some of them. */
	for (int round = 0;
	     round < 100 && (round < 3 || tenant->sum.on_cpu < SLEEPERS * 150 * MICROSECOND);
	     round++) {
		usleep(50000);
		wait_collector_close(rig->collector);
	}
	assert_true(tenant->sum.on_cpu >= SLEEPERS * 150 * MICROSECOND);
	tenant->sum.unexplained = 0;

	uint64_t since = wait_collector_period(rig->collector);

	usleep(50000);
	wait_collector_close(rig->collector);

	uint64_t length = wait_collector_period(rig->collector) - since;

	assert_in_range(tenant->sum.unexplained, (unfollowed - 2) * length,
			(unfollowed + 2) * length);
	assert_true(tenant->losses[LOSS_UNFOLLOWED_SWITCHES] > 0);
	assert_int_equal(rig->neighbour.losses[LOSS_UNFOLLOWED_SWITCHES], 0);
}

static void a_full_ring_costs_only_its_service_and_not_its_totals(void **state)
{
	struct rig *rig = set_up(state);

	run_threads(&rig->tenant, SHORT_THREADS, false);
	run_threads(&rig->neighbour, 1, false);
	wait_collector_close(rig->collector);
	assert_true(rig->tenant.losses[LOSS_LOST_WAIT_RECORDS] > 0);
	assert_true(rig->tenant.sum.on_cpu >= SHORT_THREADS * 150 * MICROSECOND);
	assert_true(rig->tenant.cpu_waits >= SHORT_THREADS - 1);
	assert_int_equal(rig->neighbour.losses[LOSS_LOST_WAIT_RECORDS], 0);
	assert_true(rig->neighbour.cpu_waits > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(threads_beyond_a_share_of_the_map_are_totalled,
					  tear_down),
		cmocka_unit_test_teardown(a_full_ring_costs_only_its_service_and_not_its_totals,
					  tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
