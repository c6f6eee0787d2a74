/*
 * The rest of the stacks that do not fit in a sample's own copy. A BPF program copies them into a
 * ring of their own, so they take no room from samples, and a shallow stack takes none at all.
 * Every function takes NULL, for a recorder that has to do without.
 */
#pragma once

#include <hindcast/record.h>

#include "base/error.h"
#include "unwind/unwind.h"

struct deep_stacks;

/* `sampled_size` is that of perf's copy. Fails where the kernel cannot do it safely. */
struct deep_stacks *deep_stacks_start(size_t sampled_size, struct hc_error *error);
void deep_stacks_free(struct deep_stacks *stacks);

/* Has the stacks of a clock event copied, once it is open. Its rate bounds their size. */
void deep_stacks_mark(struct deep_stacks *stacks, struct perf_event_attr *attr);

/* Readable when the ring is filling up; -1 for NULL. */
int deep_stacks_descriptor(const struct deep_stacks *stacks);

/* Takes in new copies. Call it after the stream's pass begins, before its samples are read. */
void deep_stacks_read(struct deep_stacks *stacks);

/* Adds to a sample's `input` what was copied for it. False if its pages had to be left out. */
bool deep_stacks_extend(struct deep_stacks *stacks, const struct hc_record *sample,
			struct unwind_input *input);

/*
 * Tells how the walk of an extended input went, which corrects how much is copied for its process:
 * it read up to `reached`, and `lacked` what came next, or was whole.
 */
void deep_stacks_learn(struct deep_stacks *stacks, const struct hc_record *sample,
		       const struct unwind_input *input, uint64_t reached, bool lacked);

/* Keeps a sample's pages while it waits, as far as its service's share of the room allows. */
void deep_stacks_hold(struct deep_stacks *stacks, const struct hc_record *sample, uint64_t service);

/* Lets go of them when it has stopped waiting. */
void deep_stacks_drop(struct deep_stacks *stacks, const struct hc_record *sample);

/* Lets go of all but those held, for samples up to `time`, and fits the ring to what is copied. */
void deep_stacks_release(struct deep_stacks *stacks, uint64_t time);

/* Whether reading user memory in an interrupt can hang the kernel that uname() describes so. */
bool deep_stacks_can_hang(const char *release, const char *version);
