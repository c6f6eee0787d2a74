#include "unit/store/recording.h"

#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "store/seal.h"
#include "unit/store/append.h"

#define FIRST_OPEN "store/0000000001.open"
#define SECTOR_SIZE 4096

static struct store_writer *open_writer(uint64_t max_size, int64_t max_age_ns)
{
	struct hc_error error;
	struct store_writer *writer = store_writer_open(
		"store", "store", &(struct store_limits){ max_size, max_age_ns }, &error);

	assert_done(writer, error);
	return writer;
}

static void close_writer(struct store_writer *writer)
{
	struct hc_error error;

	assert_done(store_writer_close(writer, &error) == 0, error);
}

static int try_append(struct store_writer *writer, int64_t second, int samples, bool checkpoint)
{
	AUTO_CHUNK struct chunk *chunk = make_second(second, 1, samples);
	struct hc_error error;

	chunk->flags = checkpoint ? CHUNK_CHECKPOINT : 0;
	return append_chunk(writer, chunk, &error) < 0 ? error.code : 0;
}

/* One sample a second, and a checkpoint every ten. */
static void record(struct store_writer *writer, int64_t first, int64_t end)
{
	for (int64_t second = first; second < end; second++)
		assert_int_equal(try_append(writer, second, 1, second % 10 == 0), 0);
}

static uint64_t size_of(const char *pattern)
{
	struct stat status;
	uint64_t size = 0;
	glob_t files;

	glob(pattern, 0, NULL, &files);
	for (size_t index = 0; index < files.gl_pathc; index++)
		if (stat(files.gl_pathv[index], &status) == 0)
			size += (uint64_t)status.st_size;
	globfree(&files);
	return size;
}

static struct store_span only_span(void)
{
	struct store *store = must_open("store");
	size_t count;
	const struct store_span *spans = store_spans(store, &count);

	assert_int_equal(count, 1);

	struct store_span span = *spans;

	store_close(store);
	return span;
}

/* Sealing syncs its copy just before it gives up the original, when the store is at its largest. */
static uint64_t largest_size;

int fdatasync(UNUSED int file) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
	uint64_t size = size_of("store/*");

	largest_size = MAX(largest_size, size);
	return 0;
}

static struct sector {
	ino_t inode; /* or 0 */
	off_t offset;
} bad_sector;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t pread(int file, void *bytes, size_t size, off_t offset)
{
	struct stat status;

	if (bad_sector.inode && fstat(file, &status) == 0 && status.st_ino == bad_sector.inode &&
	    offset < bad_sector.offset + SECTOR_SIZE) {
		if (offset >= bad_sector.offset) {
			errno = EIO;
			return -1;
		}
		size = MIN(size, (size_t)(bad_sector.offset - offset));
	}
	return syscall(SYS_pread64, file, bytes, size, offset);
}

static void sealing_merges_blocks_and_changes_no_sample(UNUSED void **state)
{
	struct store_writer *writer = open_writer(GIB, DAY);

	record(writer, 0, 10);

	struct tally open = tally_all("store");

	close_writer(writer);
	assert_int_equal(open.chunks, 10);
	assert_int_equal(tally_all("store").chunks, 1);
	assert_int_equal(tally_all("store").digest, open.digest);
	assert_int_equal(size_of("store/*.segment") + size_of("store/*.minutes"),
			 size_of("store/*"));
}

static void a_read_takes_its_range_or_begins_at_a_checkpoint(UNUSED void **state)
{
	struct store_writer *writer = open_writer(GIB, DAY);

	record(writer, 0, 23);
	record(writer, 24, 28);
	assert_int_equal(tally_range(must_open("store"), at(12), at(13), 0).samples, 10);
	assert_int_equal(tally_range(must_open("store"), at(26) + 1, at(27) - 1, 0).samples, 1);

	struct tally tally = tally_range(must_open("store"), at(26) + 1, at(27) - 1, true);

	assert_int_equal(tally.first_since, at(20));
	assert_int_equal(tally.first_flags, CHUNK_CHECKPOINT);
	assert_int_equal(tally.samples, 6);
	assert_true(store_writer_wants_checkpoint(writer));
	close_writer(writer);
}

static void a_late_sample_is_found_at_its_own_time(UNUSED void **state)
{
	struct store_writer *writer = open_writer(GIB, DAY);
	AUTO_CHUNK struct chunk *chunk = make_second(10, 1, 1);

	chunk->samples.items[0].time = at(5);
	assert_int_equal(append_chunk(writer, chunk, NULL), 0);
	close_writer(writer);
	assert_int_equal(tally_range(must_open("store"), at(4), at(6), 0).samples, 1);
	assert_int_equal(only_span().since, at(10));
}

static void max_size_holds_with_or_without_checkpoints_and_across_restarts(UNUSED void **state)
{
	int64_t second = 0;

	for (int run = 0; run < 3; run++) {
		uint64_t limit = STORE_MIN_SIZE * (run ? 1 : 2);
		struct store_writer *writer = open_writer(limit, DAY);

		largest_size = 0;
		assert_in_range(size_of("store/*"), 0, limit);
		for (int count = 0; count < (run ? 500 : 1200); count++) {
			bool checkpoint = run < 2 && store_writer_wants_checkpoint(writer);

			assert_int_equal(try_append(writer, second++, 99, checkpoint), 0);
			assert_in_range(size_of("store/*"), 0, limit);
		}
		close_writer(writer);
		assert_in_range(largest_size, limit / 2, limit);
		assert_true(only_span().since > at(0));
		assert_int_equal(only_span().until, at(second));
	}
}

static void max_age_holds_while_writing_and_at_a_restart(UNUSED void **state)
{
	int64_t an_hour_ago = (clock_wall() - HOUR - EPOCH) / SECOND;
	struct store_writer *writer = open_writer(GIB, 80 * SECOND);

	for (int64_t second = an_hour_ago - 200; second < an_hour_ago; second++)
		assert_int_equal(
			try_append(writer, second, 1, store_writer_wants_checkpoint(writer)), 0);
	close_writer(writer);
	assert_in_range(only_span().until - only_span().since, 80 * SECOND, 90 * SECOND);
	close_writer(open_writer(GIB, DAY));
	assert_true(size_of("store/*") > 0);
	close_writer(open_writer(GIB, MINUTE));
	assert_int_equal(size_of("store/*"), 0);
}

static void a_half_written_block_is_not_damage_before_or_after_a_restart(UNUSED void **state)
{
	struct store_writer *writer = open_writer(GIB, DAY);
	AUTO_BUFFER struct buffer bytes = { 0 };
	size_t ends[2];

	for (int second = 0; second < 2; second++) {
		record(writer, second, second + 1);
		ends[second] = size_of(FIRST_OPEN);
	}
	assert_int_equal(file_read(AT_FDCWD, FIRST_OPEN, MIB, &bytes, NULL), 0);
	close_writer(writer);
	for (size_t size = 0; size <= bytes.size; size++) {
		assert_int_equal(nftw("store", scratch_remove, 2, FTW_DEPTH), 0);
		scratch_write(FIRST_OPEN, bytes.data, size);
		scratch_write("store/" SEAL_TEMPORARY, bytes.data, size);
		for (int restarts = 0; restarts < 2; restarts++) {
			struct tally tally = tally_all("store");

			assert_int_equal(tally.samples, (size >= ends[0]) + (size >= ends[1]));
			assert_int_equal(tally.damaged, 0);
			close_writer(open_writer(GIB, DAY));
		}
		assert_int_equal(size_of("store/*.segment") + size_of("store/*.minutes"),
				 size_of("store/*"));
	}
}

static void damage_is_still_shown_after_sealing(UNUSED void **state)
{
	struct store_writer *writer = open_writer(GIB, DAY);

	record(writer, 0, 5);

	AUTO_CLOSE int file = open(FIRST_OPEN, O_WRONLY | O_CLOEXEC);

	assert_int_equal(pwrite(file, "ruin", 4, (off_t)size_of(FIRST_OPEN) / 2), 4);
	close_writer(writer);
	assert_int_equal(tally_all("store").samples, 4);
	assert_int_equal(tally_all("store").damaged, 1);
	assert_int_equal(tally_all("store").last_loss.since, at(2));
}

static void a_bad_sector_is_damage_and_holds_up_no_writing(UNUSED void **state)
{
	struct store_writer *writer = open_writer(GIB, DAY);
	struct stat status;

	for (int second = 0; second < 8; second++)
		assert_int_equal(try_append(writer, second, 99, false), 0);
	assert_int_equal(stat(FIRST_OPEN, &status), 0);
	for (off_t offset = 0; offset < status.st_size; offset += SECTOR_SIZE) {
		bad_sector = (struct sector){ status.st_ino, offset };

		struct tally tally = tally_all("store");

		assert_in_range(tally.samples, 5 * 99, 7 * 99); /* three blocks can share it */
		assert_in_range(tally.damaged, 1, 2);
	}
	bad_sector.offset = (status.st_size / 2) & -SECTOR_SIZE;
	record(writer, 10, 12);
	close_writer(writer);
	assert_true(tally_all("store").damaged > 0);
	/* The fault may pass, so sealing has left those bytes where they were. */
	bad_sector.inode = 0;
	assert_int_equal(tally_all("store").samples, 8 * 99 + 2);
}

static void a_segment_that_cannot_be_read_is_not_taken_for_an_empty_one(UNUSED void **state)
{
	struct store_writer *writer = open_writer(GIB, DAY);
	struct stat status;

	record(writer, 0, 1);
	assert_int_equal(stat(FIRST_OPEN, &status), 0);
	bad_sector = (struct sector){ status.st_ino, 0 };
	assert_int_equal(try_append(writer, 1, 1, true), EIO);
	bad_sector.inode = 0;
	assert_int_equal(try_append(writer, 1, 1, true), 0);
	close_writer(writer);
	assert_int_equal(tally_all("store").samples, 2);
}

static void a_full_disk_costs_only_the_chunks_that_did_not_fit(UNUSED void **state)
{
	struct store_writer *writer = open_writer(GIB, DAY);
	struct rlimit usual;

	record(writer, 0, 3);
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &usual);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ size_of(FIRST_OPEN) + 100, usual.rlim_max });

	int in_mid_block = try_append(writer, 3, 1, false);

	setrlimit(RLIMIT_FSIZE, &usual);
	record(writer, 3, 5);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 100, usual.rlim_max });

	int after_sealing = try_append(writer, 5, 1, true);

	setrlimit(RLIMIT_FSIZE, &usual);
	assert_int_equal(in_mid_block, EFBIG);
	assert_int_equal(after_sealing, EFBIG);
	record(writer, 6, 8);
	close_writer(writer);
	assert_int_equal(tally_all("store").samples, 7);
	assert_int_equal(tally_all("store").damaged, 0);
}

static void a_reader_keeps_the_open_segment_and_is_told_of_expired_ones(UNUSED void **state)
{
	struct store_writer *writer = open_writer(GIB, MINUTE);

	record(writer, 0, 15);

	struct store *store = must_open("store");

	record(writer, 15, 100);
	close_writer(writer);

	struct tally tally = tally_range(store, INT64_MIN, INT64_MAX, 0);

	assert_int_equal(tally.expired, 1);
	assert_int_equal(tally.last_loss.until, at(10));
	assert_int_equal(tally.samples, 5);
}

/* Every second up to the last must be there once, whatever the writer is in the middle of. */
static int64_t check_unbroken(void)
{
	struct store *store = must_open("store");
	size_t count;
	const struct store_span *spans = store_spans(store, &count);
	int64_t seconds = count ? (spans[count - 1].until - EPOCH) / SECOND : 0;
	struct tally tally = tally_range(store, INT64_MIN, INT64_MAX, 0);

	assert_int_equal(tally.samples, seconds);
	assert_int_equal(tally.damaged + tally.expired, 0);
	return seconds;
}

static void racing_readers_and_kills_lose_nothing_written(UNUSED void **state)
{
	close_writer(open_writer(GIB, DAY));
	for (int round = 0; round < 30; round++) {
		int64_t first = check_unbroken();
		pid_t child = fork();

		assert_true(child >= 0);
		if (child == 0) {
			struct store_writer *writer = store_writer_open(
				"store", "store", &(struct store_limits){ GIB, DAY }, NULL);

			for (int64_t second = first; writer && second < first + 100; second++)
				try_append(writer, second, 1, second % 3 == 0);
			_exit(0);
		}

		pid_t ended = 0;

		while (check_unbroken() <= first && !ended)
			ended = waitpid(child, NULL, WNOHANG);
		if (!ended) {
			kill(child, SIGKILL);
			waitpid(child, NULL, 0);
		}
		assert_true(check_unbroken() > first);
	}
}

static void a_lost_name_is_rebuilt_from_the_headers(UNUSED void **state)
{
	struct store_writer *writer = open_writer(GIB, DAY);
	AUTO_FREE char *name = NULL;

	record(writer, 0, 20);
	close_writer(writer);
	assert_true(asprintf(&name, "store/0000000001_%" PRId64 "_%" PRId64 "_0_0.segment", at(0),
			     at(10)) > 0);
	assert_int_equal(rename(name, FIRST_OPEN), 0);
	assert_int_equal(check_unbroken(), 20);
	close_writer(open_writer(GIB, DAY));
	assert_int_equal(tally_all(name).samples, 10);
}

static void the_store_is_private_locked_and_follows_no_link(UNUSED void **state)
{
	struct store_writer *writer = open_writer(GIB, DAY);
	struct store_limits limits = { GIB, DAY };
	struct hc_error error;
	struct stat status;

	scratch_write("victim", "safe", 4);
	assert_int_equal(symlink("../victim", FIRST_OPEN), 0);
	assert_int_equal(symlink("../victim", "store/" SEAL_TEMPORARY), 0);
	record(writer, 0, 5);
	assert_int_equal(lstat(FIRST_OPEN, &status), 0);
	assert_int_equal(status.st_mode, S_IFREG | 0600);
	assert_int_equal(lstat("store", &status), 0);
	assert_int_equal(status.st_mode, S_IFDIR | 0700);
	assert_null(store_writer_open("store", "store", &limits, &error));
	assert_contains(error.message, "another recorder");
	close_writer(writer);
	assert_int_equal(size_of("victim"), 4);
	assert_int_equal(symlink("store", "link"), 0);
	assert_null(store_writer_open("link", "link", &limits, &error));
	assert_contains(error.message, "not a link");
}

static size_t count_holders(const char *path)
{
	struct stat wanted;
	struct stat status;
	size_t count = 0;

	assert_int_equal(stat(path, &wanted), 0);
	for (int file = 0; file < 64; file++)
		count += fstat(file, &status) == 0 && status.st_dev == wanted.st_dev &&
			 status.st_ino == wanted.st_ino;
	return count;
}

static void a_finished_sync_holds_no_disk_space(UNUSED void **state)
{
	struct store_writer *writer = open_writer(MIB, HOUR);

	record(writer, 0, 1);
	for (int tries = 0; tries < 3000 && count_holders(FIRST_OPEN) > 1; tries++)
		usleep(10000);
	assert_int_equal(count_holders(FIRST_OPEN), 1);
	close_writer(writer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(sealing_merges_blocks_and_changes_no_sample),
		scratch_test(a_read_takes_its_range_or_begins_at_a_checkpoint),
		scratch_test(a_late_sample_is_found_at_its_own_time),
		scratch_test(max_size_holds_with_or_without_checkpoints_and_across_restarts),
		scratch_test(max_age_holds_while_writing_and_at_a_restart),
		scratch_test(a_half_written_block_is_not_damage_before_or_after_a_restart),
		scratch_test(damage_is_still_shown_after_sealing),
		scratch_test(a_bad_sector_is_damage_and_holds_up_no_writing),
		scratch_test(a_segment_that_cannot_be_read_is_not_taken_for_an_empty_one),
		scratch_test(a_full_disk_costs_only_the_chunks_that_did_not_fit),
		scratch_test(a_finished_sync_holds_no_disk_space),
		scratch_test(a_reader_keeps_the_open_segment_and_is_told_of_expired_ones),
		scratch_test(racing_readers_and_kills_lose_nothing_written),
		scratch_test(a_lost_name_is_rebuilt_from_the_headers),
		scratch_test(the_store_is_private_locked_and_follows_no_link),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
