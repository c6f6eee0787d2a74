#include "symbols/debug_server.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <string.h>

struct debug_client {
	debuginfod_client *session;
	__typeof__(debuginfod_find_debuginfo) *find_debug_file;
	__typeof__(debuginfod_find_executable) *find_binary;
	__typeof__(debuginfod_end) *end;
};

#define FUNCTION(library, name) ((__typeof__(name) *)dlsym(library, #name))

static struct debug_client *client_new(struct hc_error *error)
{
	void *library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);

	if (!library) {
		error_set(error, ENOENT, "%s; install libdebuginfod1", dlerror());
		return NULL;
	}
	/* Left to itself, the library waits three times 90 s for a server that says nothing. */
	setenv(DEBUGINFOD_TIMEOUT_ENV_VAR, "10", false);
	setenv(DEBUGINFOD_RETRY_LIMIT_ENV_VAR, "0", false);

	AUTO_FREE struct debug_client *client = malloc(sizeof(*client));

	if (!client || !(client->session = FUNCTION(library, debuginfod_begin)())) {
		error_memory(error);
		return NULL;
	}
	client->find_debug_file = FUNCTION(library, debuginfod_find_debuginfo);
	client->find_binary = FUNCTION(library, debuginfod_find_executable);
	client->end = FUNCTION(library, debuginfod_end);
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
	int file = (binary ? client->find_binary : client->find_debug_file)(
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
		server->client->end(server->client->session);
	free(server->client);
}
