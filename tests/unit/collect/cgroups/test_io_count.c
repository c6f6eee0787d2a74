/* On plain directories that stand for sysfs. */
#include <sys/sysmacros.h>

#include "unit/scratch.h"

#include "base/clock.h"
#include "collect/cgroups/io_count.h"

#define SDA makedev(8, 0)
#define SDB makedev(8, 16)
#define MIRROR makedev(9, 0)
#define VOLUME makedev(253, 0)
#define LOOP makedev(7, 0)

struct rig {
	struct block_devices devices;
	struct io_count count;
	device_bytes_list listed;
	uint64_t now;
};

static void rig_free(struct rig *rig)
{
	block_devices_free(&rig->devices);
	io_count_free(&rig->count);
	array_free(&rig->listed);
}

static void write_text(const char *path, const char *text)
{
	scratch_write(path, text, strlen(text));
}

/* A volume on a mirror of sda2 and sdb. The loop device's file is on sda1. */
static void rig_start(struct rig *rig)
{
	write_text("sys/dev/block/8:0/dev", "8:0\n");
	write_text("sys/dev/block/8:0/sda1/partition", "1\n");
	write_text("sys/dev/block/8:0/sda2/partition", "2\n");
	write_text("sys/dev/block/9:0/slaves/sdb/dev", "8:16\n");
	write_text("sys/dev/block/253:0/slaves/md0/dev", "9:0\n");
	write_text("sys/dev/block/7:0/slaves/.keep", "");
	write_text("sys/dev/block/7:0/loop/backing_file", "/my files/image\n");
	assert_int_equal(symlink("8:0/sda1", "sys/dev/block/8:1"), 0);
	assert_int_equal(symlink("../../8:0/sda2", "sys/dev/block/9:0/slaves/sda2"), 0);
	write_text("proc/self/mountinfo",
		   "1 1 253:0 / / rw - ext4 /dev/dm-0 rw\n"
		   "2 1 8:1 / /my\\040files rw shared:1 - ext4 /dev/sda1 rw\n"
		   "3 1 0:9 / /my\\040files/im rw - tmpfs none rw\n");
	rig->devices = (struct block_devices){ .sys = "sys", .proc = "proc" };
	rig->now = HOUR;
}

static void add_written(struct rig *rig, dev_t device, uint64_t bytes)
{
	array_for_each(line, &rig->listed)
		if (line->device == device) {
			line->bytes[IO_WRITTEN] += bytes;
			return;
		}
	assert_true(array_append(&rig->listed, (struct device_bytes){ device, { 0, bytes } }));
}

static uint64_t written_after(struct rig *rig, int64_t time_ns)
{
	rig->now += (uint64_t)time_ns;
	block_devices_expire(&rig->devices);
	assert_true(io_count_update(&rig->count, &rig->listed, &rig->devices, rig->now));
	return rig->count.total[IO_WRITTEN];
}

static void bytes_count_once_however_late_they_reach_the_disks(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig rig = { 0 };
	uint64_t seed = 3;
	uint64_t written = 0;
	uint64_t queued = 0;

	rig_start(&rig);
	for (int second = 0; second < 200; second++) {
		uint64_t to_volume = random_below(&seed, 1000);
		uint64_t to_loop = random_below(&seed, 1000);
		uint64_t to_sda1 = second % 10 ? 0 : random_below(&seed, 1000);
		uint64_t flushed = second % 10 ? random_below(&seed, queued + 1) : queued + to_loop;

		queued += to_loop - flushed;
		written += to_volume + to_loop + to_sda1;
		add_written(&rig, SDA, to_volume + flushed + to_sda1);
		add_written(&rig, VOLUME, to_volume);
		add_written(&rig, LOOP, to_loop);
		add_written(&rig, MIRROR, to_volume);
		add_written(&rig, SDB, to_volume);
		assert_int_equal(written_after(&rig, SECOND), written);
	}
}

static void bytes_that_never_went_down_do_not_hide_later_ones(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig rig = { 0 };

	rig_start(&rig);
	add_written(&rig, LOOP, 100);
	assert_int_equal(written_after(&rig, SECOND), 100);
	assert_int_equal(written_after(&rig, 2 * MINUTE), 100);
	add_written(&rig, SDA, 7);
	assert_int_equal(written_after(&rig, SECOND), 107);
}

static void a_device_can_go_and_its_number_come_back_elsewhere(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig rig = { 0 };

	rig_start(&rig);
	add_written(&rig, MIRROR, 100);
	add_written(&rig, VOLUME, 100);
	assert_int_equal(written_after(&rig, SECOND), 100);
	rig.listed.count--;
	assert_int_equal(written_after(&rig, 2 * MINUTE), 100);

	write_text("sys/dev/block/253:0/slaves/md0/dev", "8:16\n");
	write_text("sys/kernel/uevent_seqnum", "1\n");
	add_written(&rig, VOLUME, 300);
	add_written(&rig, SDB, 300);
	assert_int_equal(written_after(&rig, SECOND), 400);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(bytes_count_once_however_late_they_reach_the_disks),
		scratch_test(bytes_that_never_went_down_do_not_hide_later_ones),
		scratch_test(a_device_can_go_and_its_number_come_back_elsewhere),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
