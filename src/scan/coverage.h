/* What an answer rests on: the range that was used, how much of it was recorded, what was lost. */
#pragma once

#include "scan/selected.h"
#include "scan/source.h"

struct loss {
	char kind[40];
	uint64_t count;
	int64_t since;
	int64_t until;
	char cgroup[512]; /* only it and those below it suffered; "" for the whole host */
};

/* A trigger that fired; see struct chunk_mark. Longer texts are cut. */
struct mark {
	int64_t time;
	char trigger[100];
	char cgroup[512];
	char reason[256];
	char snapshot[160];
};

/* The selected samples, and those of them that lack something. */
struct sample_weights {
	uint64_t all;
	uint64_t unnamed_threads;
	uint64_t unread_code;
	uint64_t truncated;
};

/* What the answer is made of, which tells the losses that matter to it; see loss_effect.h. */
struct coverage_basis {
	unsigned uses;   /* of enum answer_use; 0 if nothing is known of the answer */
	bool needs_each; /* it lists things or gives extremes, so one that is missing counts */
	struct sample_weights samples; /* in samples */
	struct sample_weights waits;   /* those of "off-cpu", in ns */
};

struct coverage {
	int64_t since;
	int64_t until;
	/* The first and last recorded instants of the range, if `recorded_ns` is above zero. */
	int64_t recorded_since;
	int64_t recorded_until;
	int64_t recorded_ns;
	ARRAY(struct loss) losses;
	ARRAY(struct mark) marks; /* in the range, whatever else was selected; the latest 1,000 */
	struct coverage_basis basis;
};

/*
 * Sets the range, in which an open end becomes the source's own, and notes each part of it that
 * lies between two spans as a loss of the kind "gap". Both return false when memory runs out.
 */
bool coverage_begin(struct coverage *coverage, const struct source *source, int64_t since,
		    int64_t until);

/* Counts what the range has of this stretch as recorded. Give stretches in order. */
void coverage_add_recorded(struct coverage *coverage, int64_t since, int64_t until);

/* Sets it anew for a source that has one span, and keeps the losses. */
void coverage_move(struct coverage *coverage, const struct source *source, int64_t since,
		   int64_t until);

/*
 * Adds to the last loss of its kind if the two are within a second, or if there are many already,
 * so that the list is bounded and its counts are whole.
 */
bool coverage_add_loss(struct coverage *coverage, enum loss_kind kind, uint64_t count,
		       int64_t since, int64_t until);

/* The same for one that may name a cgroup. Of very many cgroups, the later go unnamed. */
bool coverage_put_loss(struct coverage *coverage, const struct loss *loss);

struct loss loss_from_row(const struct chunk *chunk, const struct chunk_loss *row);

/* Whether they have the same kind and cgroup. */
bool loss_is_like(const struct loss *a, const struct loss *b);

/* Adds those of the chunk's marks that are in the range. */
bool coverage_add_marks(struct coverage *coverage, const struct chunk *chunk);

/* Adds the selected samples whose stacks are truncated, as losses. */
bool coverage_add_truncated(struct coverage *coverage, const struct selected *selected);

/* Adds the losses, marks and weights that later chunks of the same range gave. */
bool coverage_merge(struct coverage *coverage, const struct coverage *later);

/* Puts the losses in order of time. */
void coverage_sort(struct coverage *coverage);

void coverage_free(struct coverage *coverage);
