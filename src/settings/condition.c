#include "settings/condition.h"

#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/suggest.h"
#include "capture/events.h"

#define BLANKS " \t"
#define EXAMPLES "like cpu-pressure > 20%%, page-faults > 50k/s or oom:mark_victim"

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, BLANKS);
}

/* Moves past `word` and the blanks after it, if it is there. */
static bool take(const char **text, const char *word)
{
	if (strncasecmp(*text, word, strlen(word)) != 0)
		return false;
	*text = skip_blanks(*text + strlen(word));
	return true;
}

static bool takes_percentage(enum gauge subject)
{
	return subject != SUBJECT_EVENT && gauge_measures[subject].trigger &&
	       gauge_measures[subject].unit == CHUNK_UNIT_NANOSECONDS;
}

static enum gauge find_subject(const char *name)
{
	for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
		if (gauge_measures[gauge].trigger &&
		    strcasecmp(name, gauge_measures[gauge].name) == 0)
			return gauge;
	if (strcasecmp(name, "cpu") == 0)
		return GAUGE_CPU_USAGE;
	return strcasecmp(name, "throttled") == 0 ? GAUGE_CPU_THROTTLED : SUBJECT_EVENT;
}

static int parse_subject(struct condition *condition, const char **text, struct hc_error *error)
{
	size_t length = strcspn(*text, BLANKS "<>");

	if (length == 0 || length >= sizeof(condition->name))
		return error_set(error, EINVAL, "begin with what to watch, " EXAMPLES);
	memcpy(condition->name, *text, length);
	*text = skip_blanks(*text + length);
	condition->subject = find_subject(condition->name);
	return 0;
}

static int refuse_percentage(const struct condition *condition, struct hc_error *error)
{
	struct suggestion suggestion = { .typed = condition->name };
	AUTO_BUFFER struct buffer names = { 0 };
	const char *last = NULL;

	for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
		if (!takes_percentage(gauge))
			continue;
		if (last)
			buffer_printf(&names, "%s%s", names.size ? ", " : "", last);
		last = gauge_measures[gauge].name;
		suggestion_offer(&suggestion, last);
	}
	return error_set(error, EINVAL,
			 "%s has no percentage%s; those that do are %s and %s, and an event takes "
			 "a rate, like 50k/s",
			 condition->name, suggestion_hint(&suggestion, ""), buffer_text(&names),
			 last);
}

/* A small m is refused, since it could be meant as a thousandth. */
static double take_scale(const char **text)
{
	double scale = **text == 'k' || **text == 'K' ? 1e3
		       : **text == 'M'                ? 1e6
		       : **text == 'G'                ? 1e9
						      : 1;

	*text = skip_blanks(*text + (scale > 1));
	return scale;
}

static int parse_threshold(struct condition *condition, const char **text, struct hc_error *error)
{
	size_t length = strspn(*text, "0123456789.");
	char *end;

	condition->threshold = strtod(*text, &end);
	if (length == 0 || length > 20 || end != *text + length)
		return error_set(error, EINVAL, "a number must follow %c, " EXAMPLES,
				 condition->relation);
	*text = skip_blanks(end);
	if (takes_percentage(condition->subject))
		return take(text, "%")
			       ? 0
			       : error_set(error, EINVAL, "%s takes a percentage, like 20%%",
					   condition->name);
	if (**text == '%')
		return refuse_percentage(condition, error);
	condition->threshold *= take_scale(text);
	return take(text, "/s") ? 0
				: error_set(error, EINVAL, "%s takes a rate, like 100/s or 50k/s",
					    condition->name);
}

/* A trigger that can never fire would be found out only after the incident. */
static int check_reach(const struct condition *condition, struct hc_error *error)
{
	if (condition->relation == '<' && condition->threshold == 0)
		return error_set(error, EINVAL, "nothing is below 0; give a higher threshold");
	if (condition->subject != SUBJECT_EVENT &&
	    gauge_measures[condition->subject].trigger == GAUGE_TRIGGERS_BELOW_100 &&
	    condition->relation == '>' && condition->threshold >= 100)
		return error_set(error, EINVAL, "%s is never above 100%%; give a lower threshold",
				 condition->name);
	return 0;
}

int condition_parse(struct condition *condition, const char *text, struct hc_error *error)
{
	*condition = (struct condition){ 0 };
	text = skip_blanks(text);
	if (parse_subject(condition, &text, error) < 0)
		return -1;
	condition->relation = take(&text, ">") ? '>' : take(&text, "<") ? '<' : 0;
	if (!condition->relation && condition->subject != SUBJECT_EVENT)
		return error_set(error, EINVAL, "%s needs > or < and a threshold, like %s > %s",
				 condition->name, condition->name,
				 takes_percentage(condition->subject) ? "20%" : "100/s");
	if (condition->relation && parse_threshold(condition, &text, error) < 0)
		return -1;
	if (take(&text, "for")) {
		if (duration_parse(text, &condition->for_ns, error) < 0)
			return error_prefix(error, "for");
	} else if (*text) {
		return error_set(error, EINVAL,
				 "'%s' is left over; only `for DURATION` may follow, and a "
				 "tracepoint's fields go in `filter`",
				 text);
	}
	if (condition->subject != SUBJECT_EVENT)
		return check_reach(condition, error);

	struct hc_events *events = condition_make_events(condition, "", error);

	hc_events_free(events);
	return events ? check_reach(condition, error) : -1;
}

static int configure(struct hc_event *event, size_t count, const char *filter,
		     struct hc_error *error)
{
	bool is_tracepoint = event->attr.type == PERF_TYPE_TRACEPOINT;

	if (!is_tracepoint && count > 1)
		return error_set(error, EINVAL,
				 "counters do not add up; give each its own trigger");
	if (!is_tracepoint && filter[0])
		return error_set(error, EINVAL, "%s is not a tracepoint, so it takes no filter",
				 event->name);
	event->attr.freq = 0;
	event->attr.sample_period = 0;
	event->attr.sample_type = 0;
	event->attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	return filter[0] ? hc_event_add_filter(event, filter, error) : 0;
}

struct hc_events *condition_make_events(const struct condition *condition, const char *filter,
					struct hc_error *error)
{
	struct hc_events *events = hc_events_new(error);
	bool failed = !events || hc_events_parse(events, condition->name, error) < 0;

	for (size_t i = 0; !failed && i < events->list.count; i++)
		failed = configure(events->list.items[i], events->list.count, filter, error) < 0;
	if (failed)
		hc_events_free(TAKE(events));
	return events;
}

int condition_check_filter(const struct condition *condition, const char *filter,
			   struct hc_error *error)
{
	if (condition->subject != SUBJECT_EVENT)
		return error_set(error, EINVAL, "%s is not a tracepoint, so it takes no filter",
				 condition->name);

	struct hc_events *events = condition_make_events(condition, filter, error);
	struct hc_target ourselves = { .size = sizeof(ourselves),
				       .cpus = &(int){ -1 },
				       .cpu_count = 1,
				       .threads = &(pid_t){ gettid() },
				       .thread_count = 1 };
	bool refused = !events || (hc_events_open(events, &ourselves, error) < 0 &&
				   error->code != EACCES && error->code != EPERM);

	hc_events_free(events);
	return refused ? -1 : 0;
}

double condition_value(const struct condition *condition, struct rise rise)
{
	return rise.amount / (double)MAX(rise.elapsed_ns, 1) *
	       (takes_percentage(condition->subject) ? 100 : SECOND);
}

bool condition_holds(const struct condition *condition, struct rise rise)
{
	double value = condition_value(condition, rise);

	return condition->relation == '<' ? value < condition->threshold
					  : value > condition->threshold;
}

struct reason condition_explain(const struct condition *condition, struct rise rise)
{
	const char *unit = takes_percentage(condition->subject) ? "%" : "/s";
	const char *lasting = condition->for_ns ? " for " : "";
	struct short_text duration = duration_format(condition->for_ns);
	struct reason reason;

	if (!condition->for_ns)
		duration.text[0] = '\0';
	if (condition->relation)
		snprintf(reason.text, sizeof(reason.text), "%s %.1f%s %c %.15g%s%s%s",
			 condition->name, condition_value(condition, rise), unit,
			 condition->relation, condition->threshold, unit, lasting, duration.text);
	else
		snprintf(reason.text, sizeof(reason.text), "%s happened %.0f time%s",
			 condition->name, rise.amount, rise.amount == 1 ? "" : "s");
	return reason;
}
