#include "http/refusals.h"

#include <inttypes.h>

#include "base/clock.h"
#include "render/exposition.h"

static const char *const names[REFUSAL_COUNT] = {
	[REFUSAL_TOO_SLOW] = "too-slow",
	[REFUSAL_TOO_MANY_CONNECTIONS] = "too-many-connections",
	[REFUSAL_TOO_MANY_QUERIES] = "too-many-queries",
};

void http_refusals_add(struct http_refusals *refusals, enum http_refusal reason,
		       const struct http_caller *caller)
{
	pthread_mutex_lock(&refusals->lock);
	refusals->counts[reason].total++;
	refusals->counts[reason].latest = *caller;
	pthread_mutex_unlock(&refusals->lock);
}

void http_refusals_log(struct http_refusals *refusals, const struct log *log, int64_t now)
{
	for (enum http_refusal reason = 0; reason < REFUSAL_COUNT; reason++) {
		struct refusal_count *count = &refusals->counts[reason];

		pthread_mutex_lock(&refusals->lock);

		struct refusal_count seen = *count;
		bool is_due = seen.total > seen.logged && now >= seen.next_line;

		if (is_due) {
			count->logged = seen.total;
			count->next_line = now + MINUTE;
		}
		/* The log's disk may hang, and clients must not wait for it. */
		pthread_mutex_unlock(&refusals->lock);
		if (is_due)
			log_printf(log, "clients refused as %s: %" PRIu64 ", the last from %s",
				   names[reason], seen.total - seen.logged, seen.latest.name);
	}
}

void http_refusals_put_metrics(struct http_refusals *refusals, struct buffer *text)
{
	struct family family = { "hindcast_http_refusals_total",
				 "Clients that the server had no room or time for.", .text = text };

	pthread_mutex_lock(&refusals->lock);
	for (enum http_refusal reason = 0; reason < REFUSAL_COUNT; reason++)
		family_put(&family, (struct label[]){ { "reason", names[reason] }, { 0 } },
			   (double)refusals->counts[reason].total);
	pthread_mutex_unlock(&refusals->lock);
}
