/* hindcast http: the daemon's HTTP server. */
#include "cli/commands.h"
#include "cli/service.h"
#include "http/server.h"

enum {
	TICK_MS = 1000,
	TICKS_BETWEEN_READS = 30,
};

/* Returns when it is time to stop, or when the token or the certificate has changed. */
static int serve_with_one_set_of_secrets(struct service_process *process,
					 struct http_routes *routes, struct hc_error *error)
{
	const struct service_settings *settings = &process->settings;
	AUTO_SECRETS struct http_secrets secrets = { 0 };

	if (http_secrets_read(&secrets, settings, error) < 0)
		return -1;

	struct http_server *server =
		http_server_start(settings->values[HTTP_LISTEN], &secrets, routes, error);

	if (!server)
		return -1;
	for (unsigned tick = 1;
	     service_wait(process, TICK_MS) && !http_secrets_are_stale(&secrets, settings);
	     tick++) {
		http_server_tick(server);
		if (tick % TICKS_BETWEEN_READS == 0)
			http_routes_catch_up(routes);
	}
	http_server_stop(server);
	return 0;
}

static int serve(struct service_process *process, struct hc_error *error)
{
	CLEANUP(http_routes_close) struct http_routes routes;

	http_routes_open(&routes, program_invocation_name, process->base);
	while (!process->commands.told_to_stop)
		if (serve_with_one_set_of_secrets(process, &routes, error) < 0)
			return -1;
	return 0;
}

int command_http(int argc, char **argv)
{
	return service_main(&http_service, serve, argc, argv);
}
