#include "settings/http_settings.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "base/units.h"

/* Returns what follows the host, or NULL if `text` does not begin with one. */
static const char *parse_host(const char *text, union http_address *address)
{
	bool is_v6 = *text == '[';
	const char *end = strchrnul(text, is_v6 ? ']' : ':');
	char host[INET6_ADDRSTRLEN];

	if (snprintf(host, sizeof(host), "%.*s", (int)(end - text - is_v6), text + is_v6) >=
	    (int)sizeof(host))
		return NULL;
	memset(address, 0, sizeof(*address));
	address->any.sa_family = is_v6 ? AF_INET6 : AF_INET;
	if (is_v6)
		return *end && inet_pton(AF_INET6, host, &address->v6.sin6_addr) ? end + 1 : NULL;
	return inet_pton(AF_INET, strcasecmp(host, "localhost") ? host : "127.0.0.1",
			 &address->v4.sin_addr)
		       ? end
		       : NULL;
}

int http_address_parse(const char *text, union http_address *address, struct hc_error *error)
{
	const char *rest = parse_host(text, address);
	uint64_t port;

	if (!rest || rest[0] != ':' || !isdigit((unsigned char)rest[1]))
		return error_set(error, EINVAL,
				 "'%s' is not an address and a port; write it like 127.0.0.1:9478 "
				 "or [::1]:9478, with 0.0.0.0 or [::] for every interface",
				 text);
	if (!number_parse(rest + 1, UINT16_MAX, &port) || port == 0)
		return error_set(error, EINVAL, "'%s' is not a port; give one from 1 to 65535",
				 rest + 1);
	if (address->any.sa_family == AF_INET6)
		address->v6.sin6_port = htons((uint16_t)port);
	else
		address->v4.sin_port = htons((uint16_t)port);
	return 0;
}

bool http_host_is_loopback(const char *text)
{
	union http_address address;
	const char *rest = parse_host(text, &address);

	if (!rest || (*rest && *rest != ':'))
		return false;
	return address.any.sa_family == AF_INET6
		       ? IN6_IS_ADDR_LOOPBACK(&address.v6.sin6_addr)
		       : ntohl(address.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static int read_address(const char *value, void *field, struct hc_error *error)
{
	value_text(value, field, error);
	return http_address_parse(value, &(union http_address){ 0 }, error);
}

/* The files are left to the server to read: a missing one must not keep history from starting. */
static int check_together(const struct service_settings *settings, struct hc_error *error)
{
	const char *address = settings->values[HTTP_LISTEN];

	if (!settings->values[HTTP_TOKEN_FILE][0] && !http_host_is_loopback(address))
		return error_set(error, EINVAL,
				 "listen = %s reaches beyond loopback, so it needs a token; add "
				 "token-file = PATH, or listen on 127.0.0.1",
				 address);
	if (!settings->values[HTTP_TLS_CERTIFICATE][0] != !settings->values[HTTP_TLS_KEY][0])
		return error_set(error, EINVAL,
				 "TLS needs both tls-certificate and tls-key; add the other");
	return 0;
}

const struct service http_service = {
	.name = "http",
	.command = "http",
	.section = "daemon",
	.keys = { SERVICE_KEY(HTTP_LISTEN, "listen", read_address),
		  SERVICE_KEY(HTTP_TOKEN_FILE, "token-file", value_path),
		  SERVICE_KEY(HTTP_TLS_CERTIFICATE, "tls-certificate", value_path),
		  SERVICE_KEY(HTTP_TLS_KEY, "tls-key", value_path) },
	.check = check_together,
};
