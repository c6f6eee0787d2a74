/*
 * The debuginfod servers that DEBUGINFOD_URLS names. Their client library brings curl and TLS with
 * it, so it is loaded only when a file is first asked for. A zeroed one is ready for use.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct debug_server {
	struct debug_client *client;
	/* After any failure but a missing file nothing more is asked, so a query waits once. */
	bool given_up;
	struct hc_error failure;
};

/* A descriptor of the debug file with this id or, if `binary`, of the binary; or -1. Blocks. */
int debug_server_fetch(struct debug_server *server, const char *build_id, bool binary);

void debug_server_free(struct debug_server *server);
