/* A store on a small tmpfs, which something else fills. */
#include "unit/store/recording.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

#include "store/write_queue.h"

#define STORE "disk/store"

enum {
	SAMPLES_A_SECOND = 99,
	SEGMENT_S = 10,
	PAST_S = 300,
};

struct bench {
	struct write_queue queue;
	int64_t second;
};

static void open_writer(struct bench *bench)
{
	struct store_writer *writer =
		store_writer_open(STORE, STORE, &(struct store_limits){ 2 * MIB, DAY }, NULL);

	assert_non_null(writer);
	write_queue_begin(&bench->queue, writer);
}

static void close_writer(struct bench *bench)
{
	write_queue_free(&bench->queue);
	store_writer_close(bench->queue.writer, NULL);
}

static int send_second(struct bench *bench)
{
	AUTO_CHUNK struct chunk *chunk = make_second(bench->second, 1, SAMPLES_A_SECOND);
	struct hc_error error = { 0 };

	chunk->flags = bench->second++ % SEGMENT_S == 0 ? CHUNK_CHECKPOINT : 0;
	write_queue_send(&bench->queue, chunk, &error);
	return error.code;
}

static void begin(struct bench *bench, int past_s)
{
	if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
	    mkdir("disk", 0700) < 0 || mount("none", "disk", "tmpfs", 0, "size=4M") < 0) {
		print_message("mounting a tmpfs takes root\n");
		skip();
	}
	*bench = (struct bench){ 0 };
	open_writer(bench);
	while (bench->second < past_s)
		assert_int_equal(send_second(bench), 0);
}

static void end(struct bench *bench)
{
	close_writer(bench);
	assert_int_equal(umount2("disk", MNT_DETACH), 0);
}

static void fill(void)
{
	AUTO_CLOSE int file = open("disk/ballast", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	static const char zeros[DISK_BLOCK];

	while (write(file, zeros, sizeof(zeros)) > 0)
		;
}

/* With a second name, a file frees nothing: as if another writer always got to its blocks first. */
static void pin_files(void)
{
	AUTO_CLOSEDIR DIR *listing = directory_open(AT_FDCWD, STORE);

	for (const struct dirent *entry; (entry = readdir(listing));) {
		char name[PATH_MAX];

		snprintf(name, sizeof(name), "disk/pin-%s", entry->d_name);
		linkat(dirfd(listing), entry->d_name, AT_FDCWD, name, 0);
	}
}

static uint64_t size_of_store(void)
{
	struct store *store = must_open(STORE);
	uint64_t size = store_size(store);

	store_close(store);
	return size;
}

struct search {
	const char *kind;
	struct chunk_loss total;
};

static int add_losses(const struct chunk *chunk, void *context, struct hc_error *error UNUSED)
{
	struct search *search = context;

	array_for_each(loss, &chunk->losses)
		if (strcmp(chunk_text(chunk, loss->kind), search->kind) == 0)
			unwritten_add(&search->total, *loss);
	return 0;
}

static struct chunk_loss lost(const char *kind)
{
	struct store *store = must_open(STORE);
	struct search search = { kind, { 0 } };

	assert_int_equal(store_read(store, STORE_REQUEST(INT64_MIN, .until = INT64_MAX), add_losses,
				    &search, NULL),
			 0);
	store_close(store);
	return search.total;
}

static struct store_span outage(void)
{
	struct store *store = must_open(STORE);
	struct store_span span = store_outage(store);

	store_close(store);
	return span;
}

static void a_young_store_goes_on_in_its_reserve(UNUSED void **state)
{
	struct bench bench;

	begin(&bench, 1);
	for (; bench.second < 3 * SEGMENT_S; assert_int_equal(send_second(&bench), 0))
		fill();
	assert_true(bench.queue.unwritten.disk.is_full);
	assert_int_equal(bench.queue.unwritten.disk.freed.files, 0);
	assert_int_equal(tally_all(STORE).samples, 3 * SEGMENT_S * SAMPLES_A_SECOND);

	unlink("disk/ballast");
	assert_int_equal(send_second(&bench), 0);
	assert_false(bench.queue.unwritten.disk.is_full);
	end(&bench);
}

/* Each second has a writer of its own, which stops or is killed. The disk is full throughout. */
static void check_restarts(bool is_killed)
{
	struct bench bench;
	int status;

	begin(&bench, 1);
	fill();
	close_writer(&bench);
	for (; bench.second < 5; bench.second++) {
		fill();

		pid_t child = fork();

		if (child == 0) {
			open_writer(&bench);
			fill();
			status = send_second(&bench) || bench.queue.unwritten.disk.freed.files;
			if (!is_killed)
				close_writer(&bench);
			_exit(status);
		}
		assert_int_equal(waitpid(child, &status, 0), child);
		assert_int_equal(status, 0);
	}
	assert_int_equal(tally_all(STORE).samples, 5 * SAMPLES_A_SECOND);

	unlink("disk/ballast");
	open_writer(&bench);
	close_writer(&bench);
	assert_int_equal(access(STORE "/reserve", F_OK), -1);
	assert_int_equal(umount2("disk", MNT_DETACH), 0);
}

static void the_reserve_outlasts_a_stop_on_a_full_disk(UNUSED void **state)
{
	check_restarts(false);
}

static void the_reserve_outlasts_a_kill_on_a_full_disk(UNUSED void **state)
{
	check_restarts(true);
}

static void the_reserve_outlasts_a_writer_that_has_not_recovered(UNUSED void **state)
{
	struct bench bench;

	begin(&bench, 1);
	/* With its lock gone, it would have to recover before it wrote again. */
	assert_int_equal(rename(STORE "/lock", "disk/lock"), 0);
	fill();
	close_writer(&bench);
	assert_int_equal(access(STORE "/reserve", F_OK), 0);
	assert_int_equal(umount2("disk", MNT_DETACH), 0);
}

static void the_oldest_history_makes_room_for_the_present(UNUSED void **state)
{
	struct bench bench;
	const struct removal *freed = &bench.queue.unwritten.disk.freed;

	begin(&bench, PAST_S);

	uint64_t before = size_of_store();

	for (; freed->samples_ns < PAST_S / 2 * SECOND; assert_int_equal(send_second(&bench), 0))
		fill();

	struct removal told = *freed;

	assert_int_equal(send_second(&bench), 0);
	assert_int_equal(tally_range(must_open(STORE), at(PAST_S), INT64_MAX, 0).damaged, 0);
	assert_int_equal(
		tally_range(store_open_samples(STORE, NULL), INT64_MIN, INT64_MAX, 0).samples,
		(bench.second - freed->samples_ns / SECOND) * SAMPLES_A_SECOND);
	assert_int_equal(lost("freed-segments").count, told.files);
	assert_int_equal(lost("freed-segments").since, at(0));

	/* It goes round its room several times, which hardly shrinks. */
	for (; freed->size < 3 * before; assert_int_equal(send_second(&bench), 0))
		fill();
	assert_true(size_of_store() > before * 3 / 4);
	end(&bench);
}

static void history_is_not_given_up_for_nothing(UNUSED void **state)
{
	struct bench bench;

	begin(&bench, PAST_S);

	struct statvfs disk;

	assert_int_equal(statvfs("disk", &disk), 0);

	uint64_t before = (disk.f_blocks - disk.f_bfree) * disk.f_frsize;

	pin_files();
	for (fill(); bench.second < 3 * PAST_S; fill())
		send_second(&bench);
	assert_int_equal(send_second(&bench), ENOSPC);
	assert_in_range(bench.queue.unwritten.disk.freed.size, 1, before / 3);
	assert_true(size_of_store() > before / 2);
	end(&bench);
}

static void what_a_full_disk_kept_out_is_known_without_its_writer(UNUSED void **state)
{
	struct bench bench;

	begin(&bench, 0);
	for (fill(); send_second(&bench) == 0; fill())
		;

	int64_t first = bench.second - 1;

	while (bench.second < first + 5)
		assert_int_equal(send_second(&bench), ENOSPC);
	close_writer(&bench);
	assert_int_equal(outage().since, at(first));
	assert_int_equal(outage().until, at(first + 5));

	unlink("disk/ballast");
	open_writer(&bench);
	assert_int_equal(send_second(&bench), 0);
	assert_int_equal(outage().until, 0);
	assert_int_equal(lost("full-disk").count, 5);
	assert_int_equal(lost("full-disk").since, at(first));
	end(&bench);
}

static void blocks_that_are_dropped_name_the_full_disk(UNUSED void **state)
{
	struct bench bench;

	begin(&bench, 0);
	for (fill(); bench.queue.unwritten.dropped_samples < 1000; fill())
		send_second(&bench);
	unlink("disk/ballast");
	assert_int_equal(send_second(&bench), 0);
	assert_true(lost("full-disk").count > 10);
	assert_int_equal(lost("full-disk").count * SAMPLES_A_SECOND,
			 lost("unwritten-samples").count);
	end(&bench);
}

static void a_writer_whose_lock_was_removed_gives_way_to_another(UNUSED void **state)
{
	struct bench first;
	struct bench second = { .second = 100 };

	begin(&first, 2);
	unlink(STORE "/lock");
	assert_int_equal(send_second(&first), 0);
	assert_null(store_writer_open(STORE, STORE, &(struct store_limits){ 2 * MIB, DAY }, NULL));

	unlink(STORE "/lock");
	open_writer(&second);
	assert_int_equal(send_second(&second), 0);
	assert_int_equal(send_second(&first), EBUSY);
	close_writer(&first);
	assert_int_equal(send_second(&second), 0);
	assert_int_equal(tally_all(STORE).samples, 5 * SAMPLES_A_SECOND);
	end(&second);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_young_store_goes_on_in_its_reserve),
		scratch_test(the_reserve_outlasts_a_stop_on_a_full_disk),
		scratch_test(the_reserve_outlasts_a_kill_on_a_full_disk),
		scratch_test(the_reserve_outlasts_a_writer_that_has_not_recovered),
		scratch_test(the_oldest_history_makes_room_for_the_present),
		scratch_test(history_is_not_given_up_for_nothing),
		scratch_test(what_a_full_disk_kept_out_is_known_without_its_writer),
		scratch_test(blocks_that_are_dropped_name_the_full_disk),
		scratch_test(a_writer_whose_lock_was_removed_gives_way_to_another),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
