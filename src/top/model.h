/* What a recording holds for an outlook. It is fit to be drawn at any moment, even within a read.
 */
#pragma once

#include "top/load_chart.h"
#include "top/row_order.h"
#include "top/view_state.h"

#define USUAL_EVENT "cpu-clock"

/* All that a sheet depends on. */
struct sheet_question {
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

	struct selection selection; /* of the read in progress */
	struct sheet sheet;
	struct lineup lineup;
	struct sheet_question answered; /* by the sheet */
	bool has_sheet;
	struct shown_event event;
	struct string_pool events; /* those with samples in the window */
	char host[256];

	struct strip strip;
	uint64_t strip_subject;
	char strip_event[EVENT_NAME_SIZE];
};

struct sheet_question model_question(const struct outlook *outlook, size_t width);
bool sheet_questions_agree(const struct sheet_question *a, const struct sheet_question *b);

/* Whether the sheet is of the screen in view, though maybe of another time. */
static inline bool model_fits_level(const struct model *model, const struct outlook *outlook)
{
	return model->has_sheet && model->answered.level == trail_top(&outlook->trail)->serial;
}

/* The row at the cursor, or NULL. */
const struct sheet_row *model_cursor_row(const struct model *model, const struct outlook *outlook);

/* Sets `selection` to what is in view. It borrows from the trail. */
void model_select(struct model *model, const struct outlook *outlook);

/*
 * Fails only with ECANCELED, from a read that is no longer wanted, and for want of memory. Any
 * other failure becomes the text of the sheet.
 */
int model_read_sheet(struct model *model, const struct outlook *outlook, size_t width,
		     struct hc_error *error);

int model_read_strip(struct model *model, const struct outlook *outlook, struct hc_error *error);

/* Follows the outlook as far as it can without reading: lays out the strip, and lists the rows. */
bool model_arrange(struct model *model, const struct outlook *outlook, size_t cell_count);

void model_free(struct model *model);
