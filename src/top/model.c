#include "top/model.h"

#include <stdio.h>

#include "top/listings.h"

static const struct listing_kind *const listing_kinds[] = {
	[LEVEL_CGROUPS] = &cgroups_listing,
	[LEVEL_PROCESSES] = &processes_listing,
	[LEVEL_FUNCTIONS] = &functions_listing,
	[LEVEL_CALLERS] = &callers_listing,
	[LEVEL_WHY] = &why_listing,
};

struct listing_question model_question(const struct view_state *state, size_t width)
{
	const struct level *level = screen_stack_top(&state->screens);
	struct listing_question question = { window_since(&state->window), state->window.until,
					     level->serial,
					     .width = level->kind == LEVEL_WHY ? width : 0 };

	memcpy(question.event, state->event, sizeof(question.event));
	return question;
}

bool listing_questions_agree(const struct listing_question *a, const struct listing_question *b)
{
	return a->since == b->since && a->until == b->until && a->level == b->level &&
	       a->width == b->width && strcmp(a->event, b->event) == 0;
}

const struct listing_row *model_cursor_row(const struct model *model,
					   const struct view_state *state)
{
	const struct row_order *row_order = &model->row_order;

	if (!model_fits_level(model, state) || !model->listing.subject || !row_order->lines.count)
		return NULL;
	return &model->listing.rows.items[row_order->lines.items[row_order->cursor].row];
}

void model_select(struct model *model, const struct view_state *state)
{
	model->selection = *model->wanted;
	model->selection.since = MAX(window_since(&state->window), BEFORE_ALL_TIME + 1);
	model->selection.until = MAX(state->window.until, model->selection.since);
	/* A store makes those samples as it is read, which has a cost. */
	model->selection.off_cpu_on_request =
		model->source->is_store && strcmp(state->event, OFF_CPU_EVENT) != 0;
	screen_stack_select(&state->screens, &model->selection);
}

/* The one that was picked, or else the one shown before, or else the one with the most samples. */
static uint32_t choose_event(const struct model *model, const struct profile *profile,
			     const char *picked)
{
	const struct profile_event *events = profile->events.items;
	uint32_t best = ROW_NONE;

	for (uint32_t i = 0; i < profile->events.count; i++) {
		const char *name = profile_text(profile, events[i].name);

		if (!*picked && !model->wanted->events.count && strcmp(name, OFF_CPU_EVENT) == 0)
			continue;
		if (strcmp(name, *picked ? picked : model->event.name) == 0)
			return i;
		if (best == ROW_NONE || events[i].total.samples > events[best].total.samples)
			best = i;
	}
	return *picked ? ROW_NONE : best;
}

/* Returns the number of the event to show. */
static uint32_t learn_from(struct model *model, const struct profile *profile, const char *picked)
{
	uint32_t chosen = choose_event(model, profile, picked);

	string_pool_clear(&model->events);
	array_for_each(event, &profile->events)
		string_pool_printf(&model->events, "%s", profile_text(profile, event->name));
	if (model->source->is_store && !model->wanted->events.count)
		string_pool_printf(&model->events, OFF_CPU_EVENT);
	if (chosen != ROW_NONE) {
		const struct profile_event *event = &profile->events.items[chosen];

		snprintf(model->event.name, EVENT_NAME_SIZE, "%s",
			 profile_text(profile, event->name));
		model->event.counted = !(event->flags & CHUNK_EVENT_NANOSECONDS);
	} else if (*picked) {
		snprintf(model->event.name, EVENT_NAME_SIZE, "%s", picked);
		model->event.counted &= strcmp(picked, OFF_CPU_EVENT) != 0;
	} else if (!model->event.name[0] ||
		   !selection_wants_event(&model->selection, model->event.name)) {
		/* The window has no samples, but the timeline may. */
		model->event = (struct shown_event){ USUAL_EVENT, false };
	}
	if (profile->rows.count)
		snprintf(model->host, sizeof(model->host), "%s",
			 profile_text(profile, profile_value(profile, profile->rows.items, 0))
				 ?: "");
	return chosen;
}

static void input_free(struct listing_input *input)
{
	tally_free(&input->tally);
	cgroup_waits_free(&input->waits);
	breakdown_free(&input->breakdown);
}

static int fill_listing(struct model *model, const struct view_state *state, size_t width,
			struct listing *listing, struct hc_error *error)
{
	const struct listing_kind *kind = listing_kinds[screen_stack_top(&state->screens)->kind];
	AUTO_PROFILE struct profile profile = { .mode = kind->mode };
	struct scan scan = { model->named_source, .progress = model->progress };
	CLEANUP(input_free)
	struct listing_input input = { .selection = &model->selection,
				       .screens = &state->screens,
				       .width = width,
				       .profile = &profile,
				       .event = ROW_NONE,
				       .event_name = model->event.name };

	model_select(model, state);
	if (kind->keys) {
		if (keys_parse(kind->keys, &profile.keys, error) < 0)
			return -1;
		if (!keys_have(&profile.keys, KEY_OF_FRAME) && !model->selection.symbols.count)
			scan.source = model->source;
		profile_scan(&scan, &profile, &model->selection);
	}
	if (kind->scan)
		kind->scan(&scan, &input);
	if (scan_run(&scan, error) < 0)
		return -1;
	if (kind->keys) {
		input.event = learn_from(model, &profile, state->event);
		listing->coverage = profile.coverage;
		profile.coverage = (struct coverage){ 0 };
	}
	input.timed = !model->event.counted;
	if (kind->fill(listing, &input, error) < 0)
		return -1;
	return listing->failed ? error_memory(error) : 0;
}

int model_read_listing(struct model *model, const struct view_state *state, size_t width,
		       struct hc_error *error)
{
	struct listing_question question = model_question(state, width);
	struct listing listing = { 0 };

	if (model->has_listing && listing_questions_agree(&question, &model->answered))
		return 0;
	if (fill_listing(model, state, width, &listing, error) < 0) {
		listing_free(&listing);
		if (error->code == ECANCELED)
			return -1;
		listing_add_lines(&listing, error->message);
	}
	listing_free(&model->listing);
	model->listing = listing;
	model->answered = question;
	model->has_listing = true;
	if (!row_order_make(&model->row_order, &model->listing,
			    &screen_stack_top(&state->screens)->arrangement))
		return error_memory(error);
	return 0;
}

/* The chart shows the load of what was entered, so it starts afresh when that changes. */
static void match_load_chart(struct model *model, const struct view_state *state)
{
	uint64_t subject = screen_stack_select(&state->screens, &(struct selection){ 0 });

	if (subject == model->load_chart_subject &&
	    strcmp(model->event.name, model->load_chart_event) == 0)
		return;
	load_chart_forget(&model->chart);
	model->load_chart_subject = subject;
	memcpy(model->load_chart_event, model->event.name, EVENT_NAME_SIZE);
}

int model_read_load_chart(struct model *model, const struct view_state *state,
			  struct hc_error *error)
{
	match_load_chart(model, state);
	model_select(model, state);

	struct scan scan = { model->selection.symbols.count ? model->named_source : model->source,
			     .progress = model->progress };

	load_chart_scan(&scan, &model->chart, &model->selection, model->load_chart_event,
			model->growing);
	return scan_run(&scan, error);
}

bool model_arrange(struct model *model, const struct view_state *state, size_t cell_count)
{
	match_load_chart(model, state);
	load_chart_place(&model->chart, &state->window, model->source, model->growing, cell_count);
	return !model_fits_level(model, state) ||
	       row_order_make(&model->row_order, &model->listing,
			      &screen_stack_top(&state->screens)->arrangement);
}

void model_free(struct model *model)
{
	listing_free(&model->listing);
	row_order_free(&model->row_order);
	string_pool_free(&model->events);
}
