#include "top/model.h"

#include <stdio.h>

#include "top/listings.h"

static const struct sheet_kind *const sheet_kinds[] = {
	[LEVEL_CGROUPS] = &cgroups_sheet,
	[LEVEL_PROCESSES] = &processes_sheet,
	[LEVEL_FUNCTIONS] = &functions_sheet,
	[LEVEL_CALLERS] = &callers_sheet,
	[LEVEL_WHY] = &why_sheet,
};

struct sheet_question model_question(const struct outlook *outlook, size_t width)
{
	const struct level *level = trail_top(&outlook->trail);
	struct sheet_question question = { window_since(&outlook->window), outlook->window.until,
					   level->serial,
					   .width = level->kind == LEVEL_WHY ? width : 0 };

	memcpy(question.event, outlook->event, sizeof(question.event));
	return question;
}

bool sheet_questions_agree(const struct sheet_question *a, const struct sheet_question *b)
{
	return a->since == b->since && a->until == b->until && a->level == b->level &&
	       a->width == b->width && strcmp(a->event, b->event) == 0;
}

const struct sheet_row *model_cursor_row(const struct model *model, const struct outlook *outlook)
{
	const struct lineup *lineup = &model->lineup;

	if (!model_fits_level(model, outlook) || !model->sheet.subject || !lineup->lines.count)
		return NULL;
	return &model->sheet.rows.items[lineup->lines.items[lineup->cursor].row];
}

/* It is the one kind that can grow. */
void model_select(struct model *model, const struct outlook *outlook)
{
	model->selection = *model->wanted;
	model->selection.since = MAX(window_since(&outlook->window), BEFORE_ALL_TIME + 1);
	model->selection.until = MAX(outlook->window.until, model->selection.since);
	/* A store makes those samples as it is read, which takes another pass. */
	model->selection.off_cpu_on_request =
		source_is_store(model->source) && strcmp(outlook->event, OFF_CPU_EVENT) != 0;
	trail_select(&outlook->trail, &model->selection);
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
	if (source_is_store(model->source) && !model->wanted->events.count)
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

static int fill_sheet(struct model *model, const struct outlook *outlook, size_t width,
		      struct sheet *sheet, struct hc_error *error)
{
	const struct sheet_kind *kind = sheet_kinds[trail_top(&outlook->trail)->kind];
	AUTO_PROFILE struct profile profile = { .mode = kind->mode };
	struct sheet_input input = { .source = model->named_source,
				     .selection = &model->selection,
				     .trail = &outlook->trail,
				     .from_history = source_is_store(model->source),
				     .width = width,
				     .profile = &profile,
				     .event = ROW_NONE,
				     .event_name = model->event.name };

	model_select(model, outlook);
	if (kind->keys) {
		if (keys_parse(kind->keys, &profile.keys, error) < 0)
			return -1;
		if (!keys_have(&profile.keys, KEY_OF_FRAME))
			input.source = model->source;
		if (profile_build(&profile, input.source, &model->selection, error) < 0)
			return -1;
		input.event = learn_from(model, &profile, outlook->event);
		sheet->coverage = profile.coverage;
		profile.coverage = (struct coverage){ 0 };
	}
	input.timed = !model->event.counted;
	if (kind->fill(sheet, &input, error) < 0)
		return -1;
	return sheet->failed ? error_memory(error) : 0;
}

int model_read_sheet(struct model *model, const struct outlook *outlook, size_t width,
		     struct hc_error *error)
{
	struct sheet_question question = model_question(outlook, width);
	struct sheet sheet = { 0 };

	if (model->has_sheet && sheet_questions_agree(&question, &model->answered))
		return 0;
	if (fill_sheet(model, outlook, width, &sheet, error) < 0) {
		sheet_free(&sheet);
		if (error->code == ECANCELED)
			return -1;
		sheet_add_lines(&sheet, error->message);
	}
	sheet_free(&model->sheet);
	model->sheet = sheet;
	model->answered = question;
	model->has_sheet = true;
	if (!lineup_make(&model->lineup, &model->sheet, &trail_top(&outlook->trail)->arrangement))
		return error_memory(error);
	return 0;
}

/* The strip shows the load of what was entered, so it starts afresh when that changes. */
static void match_strip(struct model *model, const struct outlook *outlook)
{
	uint64_t subject = trail_select(&outlook->trail, &(struct selection){ 0 });

	if (subject == model->strip_subject && strcmp(model->event.name, model->strip_event) == 0)
		return;
	strip_forget(&model->strip);
	model->strip_subject = subject;
	memcpy(model->strip_event, model->event.name, EVENT_NAME_SIZE);
}

int model_read_strip(struct model *model, const struct outlook *outlook, struct hc_error *error)
{
	match_strip(model, outlook);
	model_select(model, outlook);
	return strip_read(&model->strip, model->source, model->growing, &model->selection,
			  model->strip_event, error);
}

bool model_arrange(struct model *model, const struct outlook *outlook, size_t cell_count)
{
	match_strip(model, outlook);
	strip_place(&model->strip, &outlook->window, model->source, model->growing, cell_count);
	return !model_fits_level(model, outlook) ||
	       lineup_make(&model->lineup, &model->sheet, &trail_top(&outlook->trail)->arrangement);
}

void model_free(struct model *model)
{
	sheet_free(&model->sheet);
	lineup_free(&model->lineup);
	string_pool_free(&model->events);
}
