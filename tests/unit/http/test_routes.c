#include <sys/socket.h>

#include "unit/scratch.h"

#include "http/routes.h"

/* Stands in for a query. It fails unless one of two seats is free, and waits until both were used.
 */
static const char query[] = "#!/bin/sh\n"
			    "for seat in a b none; do mkdir $seat 2>&- && break; done\n"
			    "[ $seat != none ] && : >used-$seat || exit\n"
			    "until [ -e used-a ] && [ -e used-b ]; do sleep 0.01; done\n"
			    "sleep 0.1; rmdir $seat\n";

struct client {
	pthread_t thread;
	struct http_routes *routes;
	int socket;
	struct http_reply reply;
};

static void *ask(void *context)
{
	struct client *client = context;
	struct http_request request = { "/", .socket = client->socket, .has_token = true };

	if (array_append(&request.parameters, (struct http_parameter){ "until", "1h" }))
		http_routes_answer(&request, &client->reply, client->routes);
	array_free(&request.parameters);
	return NULL;
}

static void two_queries_run_at_once_and_the_others_wait_their_turn(UNUSED void **state)
{
	CLEANUP(http_routes_close) struct http_routes routes;
	struct client clients[6];
	int ends[2];

	scratch_write("query", query, strlen(query));
	assert_int_equal(chmod("query", 0700), 0);
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
	http_routes_open(&routes, "./query", ".");
	for (size_t i = 0; i < LENGTH(clients); i++) {
		clients[i] = (struct client){ 0, &routes, ends[0], { .status = HTTP_OK } };
		assert_int_equal(pthread_create(&clients[i].thread, NULL, ask, &clients[i]), 0);
	}
	for (size_t i = 0; i < LENGTH(clients); i++) {
		pthread_join(clients[i].thread, NULL);
		buffer_free(&clients[i].reply.body);
	}
	for (size_t i = 0; i < LENGTH(clients); i++)
		assert_int_equal(clients[i].reply.status, HTTP_OK);
	assert_int_equal(routes.budget.running, 0);
	assert_true(routes.budget.used.total > 0);
	close_descriptor(&ends[0]);
	close_descriptor(&ends[1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(two_queries_run_at_once_and_the_others_wait_their_turn),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
