/* What one screen lists: rows of names and figures, in no order. Names are raw bytes. */
#pragma once

#include <math.h>

#include "scan/coverage.h"

enum {
	MOST_FIGURES = 20,
	FIGURE_TITLE_SIZE = 24,
	DEEPEST_ROW = 63,
};

/* A figure that a row does not have. */
#define NO_FIGURE NAN

enum figure_unit {
	FIGURE_LOAD,  /* a fraction, of one CPU or of a whole */
	FIGURE_STALL, /* a fraction that is bad news when high */
	FIGURE_BYTES,
	FIGURE_BYTE_RATE,
	FIGURE_COUNT,
	FIGURE_RATE, /* a second */
	FIGURE_RATIO,
	FIGURE_ID,
};

struct heading {
	char title[FIGURE_TITLE_SIZE];
	enum figure_unit unit;
};

enum listing_row_flag {
	ROW_TOTAL = 1,  /* stands for all the others, and comes first */
	ROW_END = 2,    /* leads nowhere */
	ROW_KERNEL = 4, /* a function of the kernel */
	ROW_HIDDEN = 8,
};

/* Its strings are numbers in the listing's pool, or ROW_NONE where unknown. */
struct listing_row {
	uint32_t name;  /* a cgroup's path, a process's name or a function's */
	uint32_t place; /* a process's cgroup, a function's binary */
	int32_t pid;
	uint32_t flags;
	/* Not part of the key. */
	uint64_t id;        /* the same in every listing that has this row */
	uint32_t label;     /* what it is shown as */
	uint32_t note;      /* shown beside that, or 0 */
	uint32_t parent;    /* an earlier row, or ROW_NONE */
	uint32_t estimates; /* a bit for each figure that was scaled up, or lacks a part */
	double figures[MOST_FIGURES];
};

/* A zeroed one is empty. */
struct listing {
	const char *subject; /* the title over the labels; NULL for a page of text, a line a row */
	const char *beside;  /* the title over the notes */
	struct heading headings[MOST_FIGURES];
	size_t heading_count;
	ROW_SET(struct listing_row) rows;
	struct string_pool strings;
	struct coverage coverage;
	bool failed; /* memory ran out */
};

/* Returns its index. Past MOST_FIGURES, that is -1. */
int listing_add_heading(struct listing *listing, const char *title, enum figure_unit unit);

/* NULL stands for ROW_NONE in both. */
uint32_t listing_add_text(struct listing *listing, const char *text);
const char *listing_text(const struct listing *listing, uint32_t string);

/* The row with this key. A new one is labelled by its name, and has no figures. NULL on failure. */
struct listing_row *listing_row(struct listing *listing, const char *name, const char *place,
				int32_t pid, uint32_t flags);

/* Adds to a figure, which is zero to begin with. */
void listing_row_add(struct listing_row *row, int figure, double amount);

/* Makes it a page of text, with a row for each line. */
void listing_add_lines(struct listing *listing, const char *text);

void listing_free(struct listing *listing);
