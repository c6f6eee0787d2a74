#include "debuginfo/debug_server.h"

#include <elfutils/debuginfod.h>
#include <string.h>

#include "base/lazy_library.h"

#define FUNCTIONS(F)        \
	F(debuginfod_begin) \
	F(debuginfod_end) F(debuginfod_find_debuginfo) F(debuginfod_find_executable)

LIBRARY(libdebuginfod, DEBUGINFOD_SONAME, "libdebuginfod1", FUNCTIONS)

struct debug_client {
	struct libdebuginfod library;
	debuginfod_client *session;
};

static struct debug_client *client_new(struct hc_error *error)
{
	struct libdebuginfod library;

	if (libdebuginfod_load(&library, error) < 0)
		return NULL;
	/* Left to itself, the library waits three times 90 s for a server that says nothing. */
	setenv(DEBUGINFOD_TIMEOUT_ENV_VAR, "10", false);
	setenv(DEBUGINFOD_RETRY_LIMIT_ENV_VAR, "0", false);

	AUTO_FREE struct debug_client *client = malloc(sizeof(*client));

	if (!client || !(client->session = library.debuginfod_begin())) {
		error_memory(error);
		return NULL;
	}
	client->library = library;
	return TAKE(client);
}

int debug_server_fetch(struct debug_server *server, const char *build_id, bool binary)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);

	if (!urls || !urls[strspn(urls, " ")] || server->given_up)
		return -1;
	if (!server->client && !(server->client = client_new(&server->failure))) {
		server->given_up = true;
		return -1;
	}

	const struct debug_client *client = server->client;
	int file = (binary ? client->library.debuginfod_find_executable
			   : client->library.debuginfod_find_debuginfo)(
		client->session, (const unsigned char *)build_id, 0, NULL);

	if (file < 0 && file != -ENOENT && file != -EFBIG) {
		server->given_up = true;
		error_set(&server->failure, -file, "%s; check DEBUGINFOD_URLS", strerror(-file));
	}
	return MAX(file, -1);
}

void debug_server_free(struct debug_server *server)
{
	if (server->client)
		server->client->library.debuginfod_end(server->client->session);
	free(server->client);
}
