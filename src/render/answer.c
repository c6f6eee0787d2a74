#include "render/answer.h"

#include <inttypes.h>
#include <poll.h>

#include "base/text.h"
#include "base/times.h"
#include "scan/loss_effect.h"

void answer_put_json(struct json *json, const struct coverage *coverage)
{
	json_put_time(json, "since", coverage->since);
	json_put_time(json, "until", coverage->until);
	json_put_signed(json, "recorded_ns", coverage->recorded_ns);
	answer_put_losses(json, coverage->losses.items, coverage->losses.count);
}

void answer_put_losses(struct json *json, const struct loss *losses, size_t count)
{
	json_begin_array(json, "losses");
	for (size_t i = 0; i < count; i++) {
		json_begin_object(json, NULL);
		json_put_text(json, "kind", losses[i].kind);
		json_put_unsigned(json, "count", losses[i].count);
		json_put_time(json, "since", losses[i].since);
		json_put_time(json, "until", losses[i].until);
		json_put_text(json, "cgroup", losses[i].cgroup[0] ? losses[i].cgroup : NULL);
		json_end_object(json);
	}
	json_end_array(json);
}

int answer_flush(FILE *stream, struct hc_error *error)
{
	struct pollfd reader = { .fd = fileno(stream) };
	bool failed = fflush(stream) != 0 || ferror(stream);
	int code = errno;

	/* The failure is reported here, and must not be found again at the exit. */
	clearerr(stream);
	if (poll(&reader, 1, 0) > 0 && (reader.revents & (POLLERR | POLLHUP)))
		return error_set(error, EPIPE, "nobody reads the answer");
	return failed ? error_set(error, code, "cannot write to standard output: %s",
				  strerror(code))
		      : 0;
}

void answer_print_range(const struct coverage *coverage, FILE *stream)
{
	fprintf(stream, "%s (%s)", time_format_range(coverage->since, coverage->until).text,
		duration_format(coverage->until - coverage->since).text);
	if (coverage->recorded_ns == 0)
		fputs(", none of it recorded", stream);
	else if (coverage->recorded_since > coverage->since ||
		 coverage->until - coverage->recorded_since - coverage->recorded_ns >
			 SOURCE_WRITE_DELAY_NS)
		fprintf(stream, ", %s of it recorded", duration_format(coverage->recorded_ns).text);
	fputc('\n', stream);
}

/* Adds up the losses that are like `first`. False if an earlier one is. */
static bool sum_kind(const struct coverage *coverage, const struct loss *first, struct loss *sum)
{
	*sum = *first;
	array_for_each(loss, &coverage->losses) {
		if (loss == first || !loss_is_like(loss, first))
			continue;
		if (loss < first)
			return false;
		sum->count += loss->count;
		sum->until = MAX(sum->until, loss->until);
	}
	return true;
}

void answer_print_loss(const struct coverage *coverage, const struct loss *loss, const char *prefix,
		       FILE *stream)
{
	struct loss sum;

	if (!sum_kind(coverage, loss, &sum) || !loss_matters(coverage, sum.kind))
		return;
	fputs(prefix, stream);
	answer_print_visible(sum.kind, stream);
	fprintf(stream, " (%s)%s", answer_count(sum.count).text, *sum.cgroup ? " in " : "");
	answer_print_visible(sum.cgroup, stream);
	fprintf(stream, ", %s\n", time_format_range(sum.since, sum.until).text);
}

void answer_print_losses(const struct coverage *coverage, const char *prefix, FILE *stream)
{
	array_for_each(loss, &coverage->losses)
		answer_print_loss(coverage, loss, prefix, stream);
}

void answer_print_coverage(const struct coverage *coverage, const char *loss_prefix, FILE *stream)
{
	answer_print_range(coverage, stream);
	answer_print_losses(coverage, loss_prefix, stream);
}

void answer_print_visible(const char *text, FILE *stream)
{
	AUTO_BUFFER struct buffer visible = { 0 };

	text_put_visible(&visible, text);
	fputs(buffer_text(&visible), stream);
}

const char *answer_name(const char *name)
{
	if (!name)
		return "[unknown]";
	return *name ? name : "[no name]";
}

struct short_text answer_percent(double percent)
{
	struct short_text result = { "<0.1%" };

	if (percent == 0 || percent >= 0.05)
		snprintf(result.text, sizeof(result.text), "%.1f%%", percent);
	return result;
}

struct short_text answer_change(double before, double after)
{
	struct short_text result;

	if (before == 0 && after > 0)
		return (struct short_text){ "new" };
	if (after == 0)
		return before > 0 ? (struct short_text){ "gone" } : (struct short_text){ "+0%" };
	if (after >= 10 * before)
		snprintf(result.text, sizeof(result.text), "x%.0f", after / before);
	else
		snprintf(result.text, sizeof(result.text), "%+.0f%%", 100 * (after / before - 1));
	return result;
}

struct short_text answer_count(uint64_t count)
{
	struct short_text result = { "" };
	char digits[24];
	char *next = result.text;

	for (int length = snprintf(digits, sizeof(digits), "%" PRIu64, count), i = 0; i < length;
	     i++) {
		if (i > 0 && (length - i) % 3 == 0)
			*next++ = ',';
		*next++ = digits[i];
	}
	return result;
}
