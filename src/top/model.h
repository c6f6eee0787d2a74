/* What a recording holds for a view state. It is fit to be drawn at any moment, even within a read.
 */
#pragma once

#include "top/load_chart.h"
#include "top/row_order.h"
#include "top/view_state.h"

#define USUAL_EVENT "cpu-clock"

/* All that a listing depends on. */
struct listing_question {
	int64_t since;
	int64_t until;
	uint64_t level;
	size_t width;
	char event[EVENT_NAME_SIZE];
};

/* The event in view. */
struct shown_event {
	char name[EVENT_NAME_SIZE];
	bool counted; /* its periods are not times */
};

/* Set the first group of members, and zero the rest. */
struct model {
	struct source *source;
	struct source *named_source;    /* the same with debug info, for functions */
	const struct selection *wanted; /* by the command line; its range does not count */
	bool growing;
	struct read_progress progress;

	struct selection selection; /* of the read in progress */
	struct listing listing;
	struct row_order row_order;
	struct listing_question answered; /* by the listing */
	bool has_listing;
	struct shown_event event;
	struct string_pool events; /* those with samples in the window */
	char host[256];

	struct load_chart chart;
	uint64_t load_chart_subject;
	char load_chart_event[EVENT_NAME_SIZE];
};

struct listing_question model_question(const struct view_state *state, size_t width);
bool listing_questions_agree(const struct listing_question *a, const struct listing_question *b);

/* Whether the listing is of the screen in view, though maybe of another time. */
static inline bool model_fits_level(const struct model *model, const struct view_state *state)
{
	return model->has_listing &&
	       model->answered.level == screen_stack_top(&state->screens)->serial;
}

/* The row at the cursor, or NULL. */
const struct listing_row *model_cursor_row(const struct model *model,
					   const struct view_state *state);

/* Sets `selection` to what is in view. It borrows from the screen stack. */
void model_select(struct model *model, const struct view_state *state);

/*
 * Fails only with ECANCELED, from a read that is no longer wanted, and for want of memory. Any
 * other failure becomes the text of the listing.
 */
int model_read_listing(struct model *model, const struct view_state *state, size_t width,
		       struct hc_error *error);

int model_read_load_chart(struct model *model, const struct view_state *state,
			  struct hc_error *error);

/* Follows the view state as far as it can without reading: lays out the chart, and lists the rows.
 */
bool model_arrange(struct model *model, const struct view_state *state, size_t cell_count);

void model_free(struct model *model);
