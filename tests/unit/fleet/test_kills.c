/* A recorder and its shipper, killed at system calls that a seed picks, and started again. */
#include "unit/store/recording.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "fleet/cursor.h"
#include "fleet/shipper.h"
#include "store/seal.h"
#include "unit/fleet/server.h"
#include "unit/store/append.h"

#define SESSION "session-" FLEET_SESSION

enum {
	KILLS = 200,
	SAMPLES_A_SECOND = 20,
	SEGMENT_S = 5,
};

enum phase {
	WRITING,
	SEALING,
	RETENTION,
	PACKING,
	DELIVERING,
	PHASE_COUNT
};

/* About how often each phase enters or leaves a system call before it is over. */
static const unsigned stops_in[PHASE_COUNT] = { 80, 50, 6, 400, 150 };

/* Shared with the victim. */
struct progress {
	int64_t appended; /* seconds */
	bool is_shipping;
};

/* What a kill leaves does not depend on what has reached the disk. */
int fdatasync(UNUSED int file) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
	return 0;
}

int fsync(UNUSED int file) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
	return 0;
}

static void ignore(const char *message UNUSED)
{
}

static struct shipper *open_shipper(const struct server *server, int directory)
{
	struct shipper_options options = {
		{ .url = server->url }, STORE_DIRECTORY, directory, FLEET_STEP_NS, ignore
	};

	return shipper_open(&options, &(struct hc_error){ 0 });
}

static struct store_writer *open_writer(void)
{
	return store_writer_open(STORE_DIRECTORY, STORE_DIRECTORY,
				 &(struct store_limits){ STORE_MIN_SIZE, DAY }, NULL);
}

static _Noreturn void be_victim(const struct server *server, int directory, int64_t second,
				volatile struct progress *progress)
{
	ptrace(PTRACE_TRACEME, 0, NULL, NULL);
	raise(SIGSTOP);

	struct store_writer *writer = open_writer();
	struct shipper *shipper = open_shipper(server, directory);

	for (; writer && shipper; second++) {
		AUTO_CHUNK struct chunk *chunk = make_second(second, 1, SAMPLES_A_SECOND);

		chunk->flags = second % SEGMENT_S == 0 ? CHUNK_CHECKPOINT : 0;
		if (append_chunk(writer, chunk, NULL) < 0)
			break;
		*progress = (struct progress){ second + 1, true };
		while (shipper_advance(shipper, at(second + 1)) == 0)
			;
		progress->is_shipping = false;
	}
	_exit(1);
}

static bool removes_sealed_file(pid_t victim, const struct __ptrace_syscall_info *call)
{
	char name[12] = "";
	struct iovec ours = { name, sizeof(name) - 1 };
	struct iovec theirs = { (void *)call->entry.args[1], sizeof(name) - 1 };

	return call->entry.nr == SYS_unlinkat &&
	       process_vm_readv(victim, &ours, 1, &theirs, 1, 0) > 0 && strchr(name, '_');
}

/* Runs the victim to its next entry to a system call or exit from one. */
static enum phase step(pid_t victim, enum phase phase, const volatile struct progress *progress)
{
	struct __ptrace_syscall_info call;
	int status;

	assert_int_equal(ptrace(PTRACE_SYSCALL, victim, NULL, NULL), 0);
	assert_int_equal(waitpid(victim, &status, 0), victim);
	assert_true(WIFSTOPPED(status) && WSTOPSIG(status) == (SIGTRAP | 0x80));
	assert_true(ptrace(PTRACE_GET_SYSCALL_INFO, victim, sizeof(call), &call) > 0);
	if (call.op != PTRACE_SYSCALL_INFO_ENTRY)
		return phase;
	if (progress->is_shipping)
		return access(SESSION "/batch", F_OK) == 0 ? DELIVERING : PACKING;
	if (removes_sealed_file(victim, &call))
		return RETENTION;
	if (call.entry.nr == SYS_renameat || access(STORE_DIRECTORY "/" SEAL_TEMPORARY, F_OK) == 0)
		return SEALING;
	return WRITING;
}

static void kill_during(pid_t victim, enum phase wanted, uint64_t stops,
			const volatile struct progress *progress)
{
	enum phase phase = PHASE_COUNT;

	assert_int_equal(waitpid(victim, NULL, 0), victim);
	ptrace(PTRACE_SETOPTIONS, victim, NULL, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL);
	while (stops) {
		phase = step(victim, phase, progress);
		stops -= phase == wanted;
	}
	kill(victim, SIGKILL);
	assert_int_equal(waitpid(victim, NULL, 0), victim);
}

/* The samples must be whole and unchanged, from where retention left them. Returns their span. */
static struct store_span check_samples(void)
{
	struct store *store = store_open_samples(STORE_DIRECTORY, NULL);
	struct tally expected = { 0 };
	size_t count;

	assert_non_null(store);

	const struct store_span *spans = store_spans(store, &count);
	struct store_span span = count ? *spans : (struct store_span){ at(0), at(0) };

	assert_in_range(count, 0, 1);
	for (int64_t time = span.since; time < span.until; time += SECOND) {
		AUTO_CHUNK struct chunk *chunk =
			make_second((time - EPOCH) / SECOND, 1, SAMPLES_A_SECOND);

		tally_chunk(chunk, &expected, NULL);
	}

	struct tally found = tally_range(store, INT64_MIN, INT64_MAX, 0);

	assert_int_equal(found.samples, expected.samples);
	assert_int_equal(found.digest, expected.digest);
	assert_int_equal(found.damaged + found.expired, 0);
	return span;
}

static int count_samples(const struct chunk *chunk, void *context, struct hc_error *error UNUSED)
{
	array_for_each(sample, &chunk->samples)
		*(int64_t *)context += sample->repeats + 1;
	return 0;
}

/* With the sums that stand for older ones, each second must count once. */
static void check_sums(void)
{
	struct store *store = must_open(STORE_DIRECTORY);
	int64_t samples = 0;
	int64_t covered_ns = 0;
	size_t count;
	const struct store_span *spans = store_spans(store, &count);

	for (size_t index = 0; index < count; index++)
		covered_ns += spans[index].until - spans[index].since;
	assert_int_equal(store_read(store, STORE_REQUEST(INT64_MIN, .until = INT64_MAX),
				    count_samples, &samples, NULL),
			 0);
	assert_int_equal(samples, covered_ns / SECOND * SAMPLES_A_SECOND);
	assert_in_range(store_size(store), 0, STORE_MIN_SIZE);
	store_close(store);
}

static void check_shipped(struct server *server, int directory, int64_t seconds)
{
	AUTO_SHIPPER struct shipper *shipper = NULL;
	struct fleet_cursor cursor = { 0 };

	server_listen(server);
	server_serve(server);
	assert_non_null(shipper = open_shipper(server, directory));
	while (shipper_advance(shipper, at(seconds)) == 0)
		;
	assert_int_equal(cursor_load(directory, &cursor, NULL), 1);
	assert_int_equal(cursor.until, at((seconds - 5) / 10 * 10));
	assert_int_equal(server_samples(server),
			 (cursor.until - EPOCH - cursor.expired_ns) / SECOND * SAMPLES_A_SECOND);
	assert_true(server->replaced > 0);
	server_stop(server);
}

static void no_kill_harms_what_was_written_or_shipped(void **state UNUSED)
{
	volatile struct progress *progress = mmap(NULL, sizeof(*progress), PROT_READ | PROT_WRITE,
						  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct server server = server_make();
	struct store_span span = { at(0), at(0) };
	uint64_t seed = 200;

	assert_int_equal(mkdir(SESSION, 0700), 0);
	assert_int_equal(store_writer_close(open_writer(), NULL), 0);

	AUTO_CLOSE int directory = open(SESSION, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	for (int kills = 0; kills < KILLS; kills++) {
		enum phase phase = kills % PHASE_COUNT;

		progress->is_shipping = false;
		server_listen(&server);

		/* While the server has no thread, which might hold a lock. */
		pid_t victim = fork();

		if (victim == 0)
			be_victim(&server, directory, (span.until - EPOCH) / SECOND, progress);
		server_serve(&server);
		kill_during(victim, phase, 1 + random_below(&seed, stops_in[phase]), progress);
		server_pause(&server);
		span = check_samples();
		assert_true(span.until >= at(progress->appended));
		assert_true(span.since == at(0) || span.until - span.since >= 30 * SECOND);
		check_sums();
	}
	check_shipped(&server, directory, (span.until - EPOCH) / SECOND);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(no_kill_harms_what_was_written_or_shipped),
	};

	setenv("no_proxy", "*", true);
	signal(SIGPIPE, SIG_IGN);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
