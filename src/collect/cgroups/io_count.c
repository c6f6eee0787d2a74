#include "collect/cgroups/io_count.h"

#include "base/clock.h"

/* Bytes can wait in a loop device's page cache for half of this. Some never go further. */
#define LONGEST_DELAY_NS MINUTE

struct device_count {
	dev_t device;
	/* Not part of the key. */
	bool listed; /* in this update */
	struct flow {
		uint64_t bytes;    /* as last read */
		uint64_t gain;     /* in this update */
		uint64_t expected; /* counted at a device above, and not yet seen here */
		uint64_t expected_at;
	} flows[IO_DIRECTIONS];
};

/* Borrowed until the next call. NULL without memory. */
static struct device_count *find(struct io_count *count, dev_t device)
{
	uint32_t row =
		row_set_intern(&count->devices.set, &(struct device_count){ .device = device });

	return row == ROW_NONE ? NULL : &count->devices.items[row];
}

static bool pass_down(struct io_count *count, const struct block_device *device,
		      enum io_direction direction, uint64_t gain, uint64_t now)
{
	array_for_each(number, &device->lower) {
		struct device_count *lower = find(count, *number);

		if (!lower)
			return false;
		lower->flows[direction].expected += gain;
		lower->flows[direction].expected_at = now;
	}
	return true;
}

static bool take_bytes(struct io_count *count, const struct device_bytes *line,
		       enum io_direction direction, struct block_devices *devices, uint64_t now)
{
	struct device_count *known = find(count, line->device);

	if (!known)
		return false;

	struct flow *flow = &known->flows[direction];
	uint64_t bytes = line->bytes[direction];
	uint64_t gain = bytes - MIN(bytes, flow->bytes);

	count->has_fallen |= bytes < flow->bytes;
	known->listed = true;
	flow->bytes = bytes;
	flow->gain += gain;
	return !gain ||
	       pass_down(count, block_devices_find(devices, line->device), direction, gain, now);
}

bool io_count_update(struct io_count *count, const device_bytes_list *listed,
		     struct block_devices *devices, uint64_t now)
{
	if (!count->devices.count)
		count->devices.set = row_set_make(sizeof(struct device_count), sizeof(dev_t));
	for (enum io_direction direction = 0; direction < IO_DIRECTIONS; direction++) {
		array_for_each(line, listed)
			if (!take_bytes(count, line, direction, devices, now))
				return false;
		array_for_each(known, &count->devices) {
			struct flow *flow = &known->flows[direction];
			uint64_t passed = MIN(flow->gain, flow->expected);

			count->total[direction] += flow->gain - passed;
			flow->gain = 0;
			flow->expected -= passed;
			if (now - flow->expected_at > LONGEST_DELAY_NS)
				flow->expected = 0;
			if (!known->listed)
				flow->bytes = 0;
			known->listed = false;
		}
	}
	return true;
}

void io_count_free(struct io_count *count)
{
	row_set_free(&count->devices.set);
}
