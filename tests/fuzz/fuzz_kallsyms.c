/* /proc/kallsyms, and then the kernel's notes. */
#include "fuzz.h"
#include "symbols/kernel/kallsyms.h"

bool fuzz_one(struct reader input)
{
	const char *list = fuzz_file(fuzz_part(&input));
	const char *notes = fuzz_file(fuzz_part(&input));
	struct kallsyms kallsyms = { 0 };
	struct hc_error error;
	bool read = kallsyms_read(&kallsyms, list, notes, &error) == 0;

	for (int64_t step = -2; step < 8; step++) {
		struct location location;

		kallsyms_locate(&kallsyms, kallsyms.text + (uint64_t)step * 0x80, &location);
		fuzz_touch(location.binary);
		fuzz_touch(location.build_id);
		fuzz_touch(location.symbol);
	}
	kallsyms_free(&kallsyms);
	return read;
}

void fuzz_seeds(void)
{
	static const char seed[] = "ffffffff81000000 T _text\n"
				   "ffffffff81000070 t __pfx_schedule\n"
				   "ffffffff81000080 T __sched_text_start\n"
				   "ffffffff81000080 W schedule\n"
				   "ffffffff81000100 T __sched_text_end\n"
				   "ffffffff81000180 D jiffies\n"
				   "ffffffff81000200 t ext4_read\t[ext4]\n"
				   "ffffffff81000300 t bpf_prog_1\t[bpf]\n" FUZZ_SEPARATOR
				   "\4\0\0\0\4\0\0\0\3\0\0\0GNU\0\xc0\xff\xee\x01";

	fuzz_seed(seed, sizeof(seed) - 1);
}
