/* Records in the kernel's layout that the kernel did not write. Each is appended to a buffer. */
#pragma once

#include <hindcast/record.h>

#include "base/buffer.h"
#include "perfdata/layout.h"

/* Turns hexadecimal into bytes. Returns how many; like perf, it cuts a long id short. */
size_t build_id_parse(const char *text, uint8_t bytes[BUILD_ID_ROOM]);

/* What closes a record. A reader applies one with the time 0 at once, and sorts the others. */
struct stamp {
	uint64_t sample_type; /* of the file's first event, which must have `sample_id_all` */
	uint64_t id;          /* one of that event's, or 0 */
	uint64_t time;
	pid_t pid;
	pid_t tid;
};

/* A fork that passes on no mappings: give the child's with synthesise_mmap(). */
void synthesise_fork(struct buffer *records, const struct stamp *stamp, struct hc_parent parent);
void synthesise_exit(struct buffer *records, const struct stamp *stamp, struct hc_parent parent);
void synthesise_comm(struct buffer *records, const struct stamp *stamp, const char *name,
		     bool exec);

/* Executable memory of a process. A build id takes the place of the device and the inode. */
void synthesise_mmap(struct buffer *records, const struct stamp *stamp, const struct hc_mmap *mmap);

/* Memory that is not executable. */
void synthesise_data_mmap(struct buffer *records, const struct stamp *stamp,
			  const struct hc_mmap *mmap);

/* The kernel, as "[kernel.kallsyms]_text" with that address for an offset; or "[MODULE]". */
void synthesise_kernel_mmap(struct buffer *records, const struct stamp *stamp,
			    const struct hc_mmap *mmap);

void synthesise_cgroup(struct buffer *records, const struct stamp *stamp, uint64_t id,
		       const char *path);
void synthesise_loss(struct buffer *records, const struct stamp *stamp, uint64_t count);

/* Lets a reader deliver all that is no newer than the newest record before the previous round. */
void synthesise_round(struct buffer *records);

/*
 * For any other record: begin it, append its fields, and end it with what began it. Ending pads it
 * and sets its size, and is false if it is too long for that.
 */
size_t synthesis_begin(struct buffer *records, uint32_t type, uint16_t misc);
bool synthesis_end(struct buffer *records, size_t start);
