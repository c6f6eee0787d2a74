/*
 * Child processes that send numbered events, and a tally of what comes out of a stream. An event is
 * an lseek() on no file, whose tracepoint carries the offset.
 */
#pragma once

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/reader.h"
#include "capture/events.h"
#include "capture/ring.h"
#include "capture/stream.h"
#include "unit.h"

#define NUMBERED "syscalls:sys_enter_lseek"
#define rig_test(test) cmocka_unit_test_setup_teardown(test, rig_setup, rig_teardown)
#define skip_because(...) (print_message(__VA_ARGS__), print_message("\n"), skip())

enum {
	NUMBER_OFFSET = 24,
	MOST_PASSES = 100000
};

struct sender {
	pid_t pid;
	int socket;
	uint64_t sent; /* the last number ordered; the first is 1 */
};

struct order {
	uint64_t first;
	uint64_t count;
	size_t cpu_index;  /* counted among the CPUs that we may use */
	uint64_t hop_each; /* move to the next CPU after so many, unless 0 */
	bool in_child;
	bool spins; /* burn `count` ns of CPU time instead */
};

struct rig {
	struct hc_error error;
	cpu_list cpus;
	struct sender senders[2];
	struct hc_events *events;
	struct hc_events *others;
	struct hc_stream *stream;
};

struct tally {
	ARRAY(uint64_t) numbers;
	ARRAY(struct hc_record) losses;
	uint64_t last_time;
	size_t out_of_order;
	size_t passes;
};

#define TALLY(name) CLEANUP(tally_free) struct tally name = { 0 }

static inline void tally_free(struct tally *tally)
{
	array_free(&tally->numbers);
	array_free(&tally->losses);
}

static inline void move_to(const cpu_list *cpus, size_t index)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpus->items[index % cpus->count], &set);
	sched_setaffinity(0, sizeof(set), &set);
}

static inline void carry_out(const cpu_list *cpus, struct order order)
{
	move_to(cpus, order.cpu_index);
	if (order.spins) {
		int64_t end = clock_read(CLOCK_THREAD_CPUTIME_ID) + (int64_t)order.count;

		while (clock_read(CLOCK_THREAD_CPUTIME_ID) < end)
			continue;
		return;
	}
	for (uint64_t index = 0; index < order.count; index++) {
		if (order.hop_each && index % order.hop_each == 0)
			move_to(cpus, order.cpu_index + index / order.hop_each);
		syscall(SYS_lseek, -1, order.first + index, SEEK_SET);
	}
}

static inline _Noreturn void serve_orders(const cpu_list *cpus, int socket)
{
	struct order order;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (write(socket, "", 1) == 1 && read(socket, &order, sizeof(order)) == sizeof(order)) {
		pid_t child = order.in_child ? fork() : 0;

		if (child == 0)
			carry_out(cpus, order);
		if (order.in_child && child == 0)
			break;
		if (child > 0)
			waitpid(child, NULL, 0);
	}
	_exit(0);
}

static inline void sender_await(struct sender *sender)
{
	char done;

	assert_int_equal(read(sender->socket, &done, 1), 1);
}

static inline bool sender_is_done(struct sender *sender)
{
	char done;

	return recv(sender->socket, &done, 1, MSG_DONTWAIT) == 1;
}

static inline void sender_start(struct sender *sender, const cpu_list *cpus)
{
	int sockets[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets), 0);
	*sender = (struct sender){ .pid = fork(), .socket = sockets[0] };
	assert_true(sender->pid >= 0);
	if (sender->pid == 0)
		serve_orders(cpus, sockets[1]);
	close(sockets[1]);
	sender_await(sender);
}

/* Does not wait for the order to be carried out. */
static inline void sender_order(struct sender *sender, struct order order)
{
	order.first = sender->sent + 1;
	sender->sent += order.spins ? 0 : order.count;
	assert_int_equal(write(sender->socket, &order, sizeof(order)), sizeof(order));
}

static inline void sender_do(struct sender *sender, struct order order)
{
	sender_order(sender, order);
	sender_await(sender);
}

static inline void sender_send(struct sender *sender, uint64_t count)
{
	sender_do(sender, (struct order){ .count = count });
}

static inline void sender_end(struct sender *sender)
{
	if (sender->socket <= 0)
		return;
	kill(sender->pid, SIGKILL);
	waitpid(sender->pid, NULL, 0);
	close_descriptor(&sender->socket);
}

static inline int rig_setup(void **state)
{
	struct rig *rig = *state = calloc(1, sizeof(*rig));
	cpu_set_t allowed;

	if (!rig || sched_getaffinity(0, sizeof(allowed), &allowed) < 0)
		return -1;
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed) && !array_append(&rig->cpus, cpu))
			return -1;
	for (size_t index = 0; index < LENGTH(rig->senders); index++)
		sender_start(&rig->senders[index], &rig->cpus);
	rig->events = hc_events_new(NULL);
	rig->others = hc_events_new(NULL);
	rig->stream = hc_stream_new(NULL, NULL);
	return rig->events && rig->others && rig->stream ? 0 : -1;
}

static inline int rig_teardown(void **state)
{
	struct rig *rig = *state;

	for (size_t index = 0; index < LENGTH(rig->senders); index++)
		sender_end(&rig->senders[index]);
	hc_events_free(rig->events);
	hc_events_free(rig->others);
	hc_stream_free(rig->stream);
	array_free(&rig->cpus);
	free(rig);
	return 0;
}

static inline void need_root(void)
{
	if (geteuid() != 0)
		skip_because("tracepoints and kernel events take root");
}

static inline void need_two_cpus(const struct rig *rig)
{
	if (rig->cpus.count < 2)
		skip_because("this takes two CPUs");
}

static inline void rig_parse(struct rig *rig, struct hc_events *events, const char *text)
{
	need_root();
	assert_done(hc_events_parse(events, text, &rig->error) == 0, rig->error);
}

static inline struct hc_target target_of(const struct rig *rig, const struct sender *sender)
{
	return (struct hc_target){ sizeof(struct hc_target), rig->cpus.items, rig->cpus.count,
				   &sender->pid, .thread_count = 1 };
}

static inline void rig_open(struct rig *rig, struct hc_events *events, const char *text,
			    const struct sender *sender)
{
	struct hc_target target = target_of(rig, sender);

	rig_parse(rig, events, text);
	assert_done(hc_events_open(events, &target, &rig->error) == 0, rig->error);
}

/* Maps an open list, adds it to the stream and enables it. */
static inline void rig_start(struct rig *rig, struct hc_events *events,
			     struct hc_map_options options)
{
	options.size = sizeof(options);
	assert_done(hc_events_map(events, &options, &rig->error) == 0 &&
			    hc_stream_add(rig->stream, events, &rig->error) == 0 &&
			    hc_events_enable(events, &rig->error) == 0,
		    rig->error);
}

/* Records the first sender, and returns it. */
static inline struct sender *rig_record(struct rig *rig, const char *text, size_t pages)
{
	rig_open(rig, rig->events, text, &rig->senders[0]);
	rig_start(rig, rig->events, (struct hc_map_options){ .pages = pages });
	return &rig->senders[0];
}

static inline uint64_t number_of(const struct hc_record *record)
{
	struct reader payload = reader_make(record->sample.payload, record->sample.payload_size);

	reader_bytes(&payload, NUMBER_OFFSET);
	return reader_u64(&payload);
}

static inline void tally_pass(struct tally *tally, struct hc_stream *stream)
{
	assert_true(++tally->passes < MOST_PASSES);
	for (const struct hc_record *record; (record = hc_stream_next(stream));) {
		tally->out_of_order += record->time < tally->last_time;
		tally->last_time = record->time;
		if (record->kind == HC_RECORD_SAMPLE)
			assert_true(array_append(&tally->numbers, number_of(record)));
		if (record->kind == HC_RECORD_LOSS)
			assert_true(array_append(&tally->losses, *record));
	}
}

static inline void tally_so_far(struct tally *tally, struct rig *rig)
{
	assert_done(stream_catch_up(rig->stream, &rig->error) == 0, rig->error);
	tally_pass(tally, rig->stream);
}

static inline void tally_to_end(struct tally *tally, struct rig *rig)
{
	int more;

	while ((more = hc_stream_wait(rig->stream, -1, &rig->error)) > 0)
		tally_pass(tally, rig->stream);
	assert_done(more == 0, rig->error);
}

/* The tally has these numbers, in order, and no others. */
static inline void assert_run(const struct tally *tally, uint64_t first, uint64_t last)
{
	assert_int_equal(tally->numbers.count, last + 1 - first);
	array_for_each(number, &tally->numbers)
		assert_int_equal(*number, first++);
	assert_int_equal(tally->out_of_order, 0);
}
