#include <pthread.h>
#include <stdatomic.h>

#include "unit/scratch.h"

#include "base/lock_file.h"

struct contest {
	atomic_int holders;
	atomic_int overlaps;
	atomic_int turns;
};

enum {
	TURNS = 2000
};

static int read_lock(const char *name)
{
	int file = open(name, O_RDONLY | O_CLOEXEC);

	fcntl(file, F_OFD_SETLK, &(struct flock){ .l_type = F_RDLCK });
	return file;
}

static void a_reader_holds_up_nobody_and_a_writer_everybody(UNUSED void **state)
{
	scratch_write(LOCK_FILE, "", 0);
	scratch_write(LOCK_FILE ".new", "", 0);

	AUTO_CLOSE int reader = read_lock(LOCK_FILE);
	AUTO_CLOSE int other_reader = read_lock(LOCK_FILE ".new");
	int lock = lock_file_take(AT_FDCWD, F_OFD_SETLK, 0640, NULL);

	assert_true(lock >= 0);
	assert_int_equal(lock_file_take(AT_FDCWD, F_OFD_SETLK, 0640, NULL), -1);
	assert_int_equal(errno, EBUSY);
	lock_file_release(AT_FDCWD, &lock);
	assert_int_equal(access(LOCK_FILE, F_OK), -1);
	assert_int_equal(access(LOCK_FILE ".new", F_OK), -1);
}

/* Each is a reader and a writer in turn, and ends every other turn as a crash would. */
static void *contend(void *context)
{
	struct contest *contest = context;

	for (int round = 0; contest->turns < TURNS; round++) {
		AUTO_CLOSE int reader = round % 3 ? -1 : read_lock(LOCK_FILE);
		AUTO_CLOSE int lock = lock_file_take(AT_FDCWD, F_OFD_SETLK, 0640, NULL);

		if (lock < 0)
			continue;
		contest->overlaps += contest->holders++ != 0;
		contest->turns++;
		usleep(1);
		contest->holders--;
		if (round % 2)
			lock_file_release(AT_FDCWD, &lock);
	}
	return NULL;
}

static void two_never_hold_it_at_once(UNUSED void **state)
{
	struct contest contest = { 0 };
	pthread_t threads[4];

	for (size_t i = 0; i < LENGTH(threads); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, contend, &contest), 0);
	for (size_t i = 0; i < LENGTH(threads); i++)
		pthread_join(threads[i], NULL);
	assert_int_equal(contest.overlaps, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_reader_holds_up_nobody_and_a_writer_everybody),
		scratch_test(two_never_hold_it_at_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
