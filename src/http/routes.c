#include "http/routes.h"

#include <argz.h>
#include <stdio.h>

#include "base/text.h"
#include "budget/cpu_budget.h"
#include "health/health_output.h"
#include "host/cgroupfs.h"
#include "host/procfs.h"
#include "http/access.h"
#include "http/clients.h"
#include "http/command.h"
#include "http/question.h"
#include "render/metrics.h"
#include "sources/store_source.h"

enum {
	POLL_MS = 100,
};

struct route {
	const char *path;
	/* For all callers; it withholds what they may not read. NULL for a query. */
	int (*answer)(struct http_routes *routes, const struct http_request *request,
		      struct http_reply *reply);
	/* A query is for readers, and runs `hindcast COMMAND OPTION` with the range and selectors.
	 */
	const char *command;
	const char *option;
	const char *type;
	enum http_outlook outlook;
};

static const struct http_limits limits = {
	.time_ns = 30 * SECOND,
	.memory_bytes = GIB,
	.output_bytes = 32 * MIB,
};

void http_routes_open(struct http_routes *routes, const char *program, const char *base)
{
	*routes = (struct http_routes){ .program = program,
					.base = base,
					.refusals = HTTP_REFUSALS_NONE,
					.budget_lock = PTHREAD_MUTEX_INITIALIZER,
					.lock = PTHREAD_MUTEX_INITIALIZER,
					.totals = running_totals_make(clock_wall()) };
}

void http_routes_close(struct http_routes *routes)
{
	running_totals_free(&routes->totals);
	shares_free(&routes->budget.used);
}

static struct source *open_history(const struct http_routes *routes, struct hc_error *error)
{
	char path[STORE_PATH_SIZE];

	return store_locate(routes->base, path, error) < 0 ? NULL : store_source_open(path, error);
}

/* A daemon need not keep history, and a store that cannot be opened shows as ill health. */
static int advance_totals(struct http_routes *routes, struct hc_error *error)
{
	AUTO_SOURCE struct source *source = open_history(routes, error);

	return source ? running_totals_advance(&routes->totals, source, clock_wall(), error) : 0;
}

void http_routes_catch_up(struct http_routes *routes)
{
	struct hc_error left_to_the_next_scrape;

	if (pthread_mutex_trylock(&routes->lock) != 0)
		return;
	advance_totals(routes, &left_to_the_next_scrape);
	pthread_mutex_unlock(&routes->lock);
}

static bool is_reader(const struct http_request *request, struct hc_error *error)
{
	return request->has_token || http_access_check(request->socket, error) == 0;
}

static int put_totals(struct http_routes *routes, bool withholds, struct buffer *text,
		      struct hc_error *error)
{
	struct cgroup_layout layout;

	if (withholds && cgroup_layout_read(PROCFS_ROOT, &layout, error) < 0)
		return -1;
	pthread_mutex_lock(&routes->lock);

	int result = advance_totals(routes, error);

	if (withholds)
		metrics_put_public(&routes->totals, http_access_is_public,
				   layout.unified.version ? &layout.unified : &layout.sampled,
				   text);
	else
		metrics_put(&routes->totals, text);
	pthread_mutex_unlock(&routes->lock);
	return result;
}

/* A message may name the base's files, a cgroup or a line of the config. */
static int fail(struct http_reply *reply, bool withholds, const struct hc_error *error)
{
	return http_refuse(reply, HTTP_INTERNAL_ERROR, "%s",
			   withholds ? "the history cannot be read; `hindcast status` says why"
				     : error->message);
}

static int answer_metrics(struct http_routes *routes, const struct http_request *request,
			  struct http_reply *reply)
{
	AUTO_HEALTH struct health health = { 0 };
	bool withholds = !is_reader(request, NULL);
	struct hc_error error;

	if (health_assess_recent(&health, routes->base, &error) < 0 ||
	    put_totals(routes, withholds, &reply->body, &error) < 0)
		return fail(reply, withholds, &error);
	health_put_metrics(&health, withholds, &reply->body);
	if (!withholds)
		http_refusals_put_metrics(&routes->refusals, &reply->body);
	reply->type = "text/plain; version=0.0.4; charset=utf-8";
	return 0;
}

static int answer_health(struct http_routes *routes, const struct http_request *request,
			 struct http_reply *reply)
{
	AUTO_HEALTH struct health health = { 0 };
	bool withholds = !is_reader(request, NULL);
	struct hc_error error;

	if (health_assess_recent(&health, routes->base, &error) < 0)
		return fail(reply, withholds, &error);
	reply->status = health.problems.count ? HTTP_UNAVAILABLE : HTTP_OK;
	buffer_printf(&reply->body, "%s\n", health.problems.count ? "degraded" : "ok");
	if (withholds)
		return 0;
	array_for_each(problem, &health.problems) {
		text_put_visible(&reply->body, problem->message);
		buffer_put(&reply->body, "\n", 1);
	}
	return 0;
}

static bool is_stored(const struct http_routes *routes, int64_t time)
{
	struct hc_error error;
	AUTO_SOURCE struct source *source = open_history(routes, &error);

	return source && source_newest(source) >= time;
}

/* Waits briefly for the end of a range that has just passed to reach the store. */
static bool await_history(const struct http_routes *routes, const struct http_request *request,
			  int64_t until)
{
	int64_t left_ms =
		MIN(until - clock_wall(), 0) / MILLISECOND + SOURCE_WRITE_DELAY_NS / MILLISECOND;

	for (; left_ms > 0 && !is_stored(routes, until); left_ms -= POLL_MS)
		if (!http_pause(request, POLL_MS))
			return false;
	return true;
}

static bool await_turn(struct http_routes *routes, const struct http_request *request,
		       const struct http_caller *caller)
{
	for (int64_t waited_ns = 0;; waited_ns += POLL_MS * MILLISECOND) {
		pthread_mutex_lock(&routes->budget_lock);

		bool has_turn = query_budget_begin(&routes->budget, caller->id,
						   clock_read(CLOCK_MONOTONIC));

		pthread_mutex_unlock(&routes->budget_lock);
		if (has_turn)
			return true;
		if (waited_ns >= limits.time_ns)
			http_refusals_add(&routes->refusals, REFUSAL_TOO_MANY_QUERIES, caller);
		if (waited_ns >= limits.time_ns || !http_pause(request, POLL_MS))
			return false;
	}
}

static int answer_query(struct http_routes *routes, const struct route *route,
			const struct http_request *request, struct http_reply *reply)
{
	const char *leading[] = { routes->program, route->command, route->option, "--base",
				  routes->base };
	char *arguments[LENGTH(leading) + HTTP_MOST_SELECTORS + 3];
	AUTO_HTTP_QUESTION struct http_question question = { 0 };
	struct http_caller caller = http_caller_of(request->socket);
	struct hc_error error;

	if (!is_reader(request, &error))
		return http_refuse(reply, HTTP_FORBIDDEN, "%s; set token-file, and send the token",
				   error.message);
	if (http_question_read(&question, request, route->outlook, clock_wall(), reply) < 0)
		return -1;
	memcpy(arguments, leading, sizeof(leading));
	argz_extract(question.options.data, question.options.size, arguments + LENGTH(leading));
	if (!http_pause(request, (int)(MAX(question.until - clock_wall(), 0) / MILLISECOND)) ||
	    !await_turn(routes, request, &caller))
		return http_refuse(reply, HTTP_UNAVAILABLE,
				   "the server is busy with other queries; try again");

	/* Reading the store and forking count too, or clients that hang up would cost nothing. */
	int64_t cpu_ns = -(int64_t)thread_cpu_ns();

	reply->type = route->type;
	if (await_history(routes, request, question.until))
		cpu_ns += http_command_run(arguments, &limits, request, reply);
	else
		http_refuse(reply, HTTP_UNAVAILABLE, "the client has hung up");
	cpu_ns += (int64_t)thread_cpu_ns();
	pthread_mutex_lock(&routes->budget_lock);
	query_budget_end(&routes->budget, caller.id, cpu_ns, clock_read(CLOCK_MONOTONIC));
	pthread_mutex_unlock(&routes->budget_lock);
	return reply->status == HTTP_OK ? 0 : -1;
}

static const struct route all_routes[] = {
	{ "/", NULL, "flame", "--output=-", "text/html; charset=utf-8", HTTP_LOOKS_BACK },
	{ "/debug/pprof/profile", NULL, "export", "--format=pprof", "application/octet-stream",
	  HTTP_LOOKS_AHEAD },
	{ "/healthz", .answer = answer_health },
	{ "/metrics", .answer = answer_metrics },
};

static const struct route *find_route(const char *path)
{
	for (size_t i = 0; i < LENGTH(all_routes); i++)
		if (strcmp(all_routes[i].path, path) == 0)
			return &all_routes[i];
	return NULL;
}

bool http_routes_is_query(const char *path)
{
	return find_route(path) && find_route(path)->command;
}

int http_routes_answer(const struct http_request *request, struct http_reply *reply,
		       struct http_routes *routes)
{
	const struct route *route = find_route(request->path);
	AUTO_BUFFER struct buffer choices = { 0 };

	if (route)
		return route->answer ? route->answer(routes, request, reply)
				     : answer_query(routes, route, request, reply);
	for (size_t i = 0; i < LENGTH(all_routes); i++)
		buffer_printf(&choices, " %s", all_routes[i].path);
	return http_refuse(reply, HTTP_NOT_FOUND, "there is no such path; choose from:%s",
			   buffer_text(&choices));
}
