#include "capture/cpu_watch.h"

#include <linux/netlink.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"

/* A look takes a system call for each CPU. */
#define LEAST_INTERVAL (250 * MILLISECOND)
#define INTERVAL_FOR_A_CPU (4 * MILLISECOND)

#define ANNOUNCEMENT "online@/devices/system/cpu/cpu"

enum {
	KERNEL_UEVENTS = 1, /* a netlink group */
	MOST_UEVENTS = 1024
};

static int open_dummy(int cpu, int group)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.read_format = PERF_FORMAT_GROUP,
					.disabled = 1,
					.exclude_kernel = 1,
					.exclude_hv = 1 };

	return (int)syscall(SYS_perf_event_open, &attr, -1, cpu, group, PERF_FLAG_FD_CLOEXEC);
}

static void close_sentinel(struct watched_cpu *watched)
{
	close_descriptor(&watched->sentinel[1]);
	close_descriptor(&watched->sentinel[0]);
}

/*
 * A sentinel is a group of two, which the kernel breaks up when their CPU goes. It is disabled, so
 * reading it does not interrupt that CPU.
 */
static bool open_sentinel(struct watched_cpu *watched)
{
	close_sentinel(watched);
	return (watched->sentinel[0] = open_dummy(watched->cpu, -1)) >= 0 &&
	       (watched->sentinel[1] = open_dummy(watched->cpu, watched->sentinel[0])) >= 0;
}

static bool sentinel_is_whole(const struct watched_cpu *watched)
{
	uint64_t size_and_counts[3];

	return read(watched->sentinel[0], size_and_counts, sizeof(size_and_counts)) ==
	       sizeof(size_and_counts);
}

/* False if the CPU is on its way in or out, and so runs no task. */
static bool check(struct cpu_watch *watch, struct watched_cpu *watched)
{
	if (watched->since && (!watch->has_sentinels || sentinel_is_whole(watched)))
		return true;
	watched->since = 0;
	if (!watch->has_sentinels || open_sentinel(watched))
		watch->changed = watched->since = clock_monotonic();
	else if (errno == ENODEV)
		return false;
	watch->missed++;
	return true;
}

/* The file is kept open, so that a lack of descriptors hides nothing. */
static bool read_list(struct cpu_watch *watch)
{
	if (watch->list < 0)
		watch->list = open(CPUS_ONLINE_PATH, O_RDONLY | O_CLOEXEC);
	return lseek(watch->list, 0, SEEK_SET) == 0 &&
	       file_read_rest(watch->list, CPUS_ONLINE_PATH, 1 << 16, &watch->text, NULL) == 0 &&
	       cpu_list_parse(watch->text.data, &watch->listed, NULL) == 0;
}

static void drop(struct cpu_watch *watch, size_t index)
{
	close_sentinel(&watch->online.items[index]);
	array_remove(&watch->online, index, 1);
}

/* Both lists are in ascending order. */
static void match_list(struct cpu_watch *watch)
{
	size_t index = 0;

	array_for_each(cpu, &watch->listed) {
		while (index < watch->online.count && watch->online.items[index].cpu < *cpu)
			drop(watch, index);
		if ((index == watch->online.count || watch->online.items[index].cpu != *cpu) &&
		    !array_insert(&watch->online, index,
				  (struct watched_cpu){ .cpu = *cpu, .sentinel = { -1, -1 } }))
			watch->missed++;
		else if (check(watch, &watch->online.items[index]))
			index++;
		else
			drop(watch, index);
	}
	while (index < watch->online.count)
		drop(watch, index);
}

static bool is_online(const struct cpu_watch *watch, long cpu)
{
	array_for_each(watched, &watch->online)
		if (watched->cpu == cpu)
			return true;
	return false;
}

/* Only its uevent is left of a CPU that came and went again between two looks. */
static void count_visits(struct cpu_watch *watch)
{
	char text[sizeof(ANNOUNCEMENT) + 8];

	for (int count = 0; watch->announcements >= 0 && count < MOST_UEVENTS; count++) {
		ssize_t size = recv(watch->announcements, text, sizeof(text) - 1, 0);

		if (size < 0 && errno != ENOBUFS)
			return;
		text[MAX(size, 0)] = '\0';
		if (has_prefix(text, ANNOUNCEMENT))
			watch->missed +=
				!is_online(watch, strtol(text + strlen(ANNOUNCEMENT), NULL, 10));
	}
}

static int listen_to_uevents(void)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENTS };
	AUTO_CLOSE int listener = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC,
					 NETLINK_KOBJECT_UEVENT);

	return listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof(address)) < 0
		       ? -1
		       : take_descriptor(&listener);
}

void cpu_watch_look(struct cpu_watch *watch)
{
	watch->looked_before = watch->looked;
	watch->looked = clock_monotonic();
	watch->missed = 0;
	if (read_list(watch))
		match_list(watch);
	count_visits(watch);
}

bool cpu_watch_tick(struct cpu_watch *watch)
{
	uint64_t interval = MAX(LEAST_INTERVAL, (int64_t)watch->online.count * INTERVAL_FOR_A_CPU);

	if (clock_monotonic() < watch->looked + interval)
		return false;
	cpu_watch_look(watch);
	return true;
}

void cpu_watch_start(struct cpu_watch *watch, bool for_threads)
{
	*watch = (struct cpu_watch){ .has_sentinels = !for_threads,
				     .list = -1,
				     .announcements = for_threads ? -1 : listen_to_uevents() };
	cpu_watch_look(watch);
	watch->missed = 0;
}

void cpu_watch_free(struct cpu_watch *watch)
{
	if (!watch->looked)
		return;
	array_for_each(watched, &watch->online)
		close_sentinel(watched);
	close_descriptor(&watch->list);
	close_descriptor(&watch->announcements);
	array_free(&watch->online);
	array_free(&watch->listed);
	buffer_free(&watch->text);
	*watch = (struct cpu_watch){ 0 };
}

bool cpu_is_lacking(const struct watched_cpu *cpu, const struct hc_events *events)
{
	if (!events->cpus.count || cpu->since <= events->complete_at)
		return false;
	return events_index_of(events, cpu->cpu) < events->cpus.count ? !events->follows_threads
								      : events->wants_all_cpus;
}

int cpu_watch_extend(const struct cpu_watch *watch, struct hc_events *events,
		     struct hc_stream *stream, struct hc_error *error)
{
	int result = 0;

	if (watch->changed <= events->complete_at)
		return 0;
	array_for_each(watched, &watch->online)
		if (cpu_is_lacking(watched, events) &&
		    events_renew_cpu(events, watched->cpu, error) < 0)
			result = error_prefix(error, "CPU %d has come online and is not recorded",
					      watched->cpu);
	if (stream && events->rings.count && hc_stream_add(stream, events, error) < 0)
		return -1;
	if (result == 0)
		events->complete_at = watch->changed;
	return result;
}
