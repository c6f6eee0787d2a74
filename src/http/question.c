#include "http/question.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/suggest.h"
#include "base/times.h"

#define DEFAULT_AHEAD (30 * SECOND)
#define DEFAULT_BACK (5 * MINUTE)
#define LONGEST_RANGE DAY
#define LONGEST_WAIT (5 * MINUTE)

enum {
	SINCE,
	UNTIL,
	SECONDS,
	FIRST_SELECTOR
};

/* Only these reach a command: its other options name files to read and to write. */
static const char *const names[] = {
	[SINCE] = "since",
	[UNTIL] = "until",
	[SECONDS] = "seconds",
	"cgroup",
	"container",
	"pod",
	"unit",
	"pid",
	"process",
	"comm",
	"symbol",
	"only-event",
};

static int find_name(const char *name, struct http_reply *reply)
{
	struct suggestion suggestion = { .typed = name };
	AUTO_BUFFER struct buffer choices = { 0 };

	for (int i = 0; i < (int)LENGTH(names); i++) {
		if (strcmp(names[i], name) == 0)
			return i;
		suggestion_offer(&suggestion, names[i]);
		buffer_printf(&choices, " %s", names[i]);
	}
	return http_refuse(reply, HTTP_BAD_REQUEST, "unknown parameter '%.64s'%s; choose from:%s",
			   name, suggestion_hint(&suggestion, ""), buffer_text(&choices));
}

static int parse_seconds(const char *text, int64_t *length, struct http_reply *reply)
{
	char *end;
	long long seconds = strtoll(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || seconds == 0 ||
	    seconds > LONGEST_RANGE / SECOND)
		return http_refuse(reply, HTTP_BAD_REQUEST,
				   "seconds: '%.64s' is not a whole number from 1 to %" PRId64,
				   text, LONGEST_RANGE / SECOND);
	*length = seconds * SECOND;
	return 0;
}

static int parse_times(struct http_question *question, const char *const *given, int64_t now,
		       struct http_reply *reply)
{
	struct hc_error error;

	question->since = question->until = now;
	if (time_parse_range((struct typed_range){ given[SINCE], given[UNTIL], "" }, now,
			     &question->since, &question->until, &error) < 0)
		return http_refuse(reply, HTTP_BAD_REQUEST, "%s", error.message);
	if (MAX(question->since, question->until) > now + LONGEST_WAIT)
		return http_refuse(reply, HTTP_BAD_REQUEST, "%s: give a time up to %s from now",
				   names[question->since > now + LONGEST_WAIT ? SINCE : UNTIL],
				   duration_format(LONGEST_WAIT).text);
	return 0;
}

static int settle_range(struct http_question *question, const char *const *given,
			enum http_outlook outlook, int64_t now, struct http_reply *reply)
{
	bool looks_ahead = outlook == HTTP_LOOKS_AHEAD && !given[SINCE] && !given[UNTIL];
	int64_t length = looks_ahead ? DEFAULT_AHEAD : DEFAULT_BACK;

	if (given[SINCE] && given[UNTIL] && given[SECONDS])
		return http_refuse(reply, HTTP_BAD_REQUEST,
				   "give at most two of since, until and seconds");
	if (parse_times(question, given, now, reply) < 0 ||
	    (given[SECONDS] && parse_seconds(given[SECONDS], &length, reply) < 0))
		return -1;
	if (looks_ahead || (given[SINCE] && given[SECONDS]))
		question->until = question->since + length;
	else if (!given[SINCE])
		question->since = MAX(question->until - length, 0);
	return 0;
}

static int check_range(const struct http_question *question, int64_t now, struct http_reply *reply)
{
	if (question->since >= question->until)
		return http_refuse(reply, HTTP_BAD_REQUEST,
				   "the range is empty; since must come before until");
	if (question->until - question->since > LONGEST_RANGE)
		return http_refuse(reply, HTTP_BAD_REQUEST,
				   "the range is longer than %s; ask for less, or use the command "
				   "line",
				   duration_format(LONGEST_RANGE).text);
	if (question->until > now + LONGEST_WAIT)
		return http_refuse(
			reply, HTTP_BAD_REQUEST,
			"the range ends more than %s from now; ask for fewer seconds, or "
			"add until=now for those that have passed",
			duration_format(LONGEST_WAIT).text);
	return 0;
}

int http_question_read(struct http_question *question, const struct http_request *request,
		       enum http_outlook outlook, int64_t now, struct http_reply *reply)
{
	const char *given[FIRST_SELECTOR] = { 0 };
	int selectors = 0;

	array_for_each(parameter, &request->parameters) {
		int which = find_name(parameter->name, reply);

		if (which < 0)
			return -1;
		/* Some scrapers add one more `seconds` whenever they renew their targets. */
		if (which < FIRST_SELECTOR)
			given[which] = parameter->value;
		else if (++selectors > HTTP_MOST_SELECTORS)
			return http_refuse(reply, HTTP_BAD_REQUEST,
					   "there are more than %d selectors", HTTP_MOST_SELECTORS);
		else
			buffer_printf(&question->options, "--%s=%s%c", names[which],
				      parameter->value, '\0');
	}
	if (settle_range(question, given, outlook, now, reply) < 0 ||
	    check_range(question, now, reply) < 0)
		return -1;
	buffer_printf(&question->options, "--since=%s%c--until=%s%c",
		      time_format(question->since).text, '\0', time_format(question->until).text,
		      '\0');
	return question->options.failed ? http_refuse(reply, HTTP_INTERNAL_ERROR, "out of memory")
					: 0;
}
