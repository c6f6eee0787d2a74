#include "http/server.h"

#include <microhttpd.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/lazy_library.h"
#include "base/units.h"
#include "http/clients.h"

#define MICROHTTPD_FUNCTIONS(F)                 \
	F(MHD_start_daemon)                     \
	F(MHD_stop_daemon)                      \
	F(MHD_add_connection)                   \
	F(MHD_get_connection_info)              \
	F(MHD_get_connection_values)            \
	F(MHD_lookup_connection_value)          \
	F(MHD_basic_auth_get_username_password) \
	F(MHD_free)                             \
	F(MHD_create_response_from_buffer)      \
	F(MHD_add_response_header)              \
	F(MHD_queue_response)                   \
	F(MHD_destroy_response)
LIBRARY(microhttpd, "libmicrohttpd.so.12", "libmicrohttpd12", MICROHTTPD_FUNCTIONS)

#define LARGEST_REQUEST (16 * KIB)
/* The library needs several times a short parameter's own size to list it. */
#define REQUEST_MEMORY (16 * LARGEST_REQUEST)

enum {
	SILENCE_IN_KERNEL_S = 1,
	SHORTAGE_PAUSE_US = 100000,
};

struct http_server {
	struct microhttpd library;
	struct MHD_Daemon *daemon;
	const struct http_secrets *secrets;
	struct http_routes *routes;
	struct http_clients clients;
	int listener;
	pthread_t acceptor;
	atomic_flag has_logged;
	char first_error[256]; /* of the library */
};

static int socket_of(const struct http_server *server, struct MHD_Connection *connection)
{
	return server->library
		.MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
		->connect_fd;
}

static void follow_connection(void *context, struct MHD_Connection *connection,
			      UNUSED void **socket_context,
			      enum MHD_ConnectionNotificationCode code)
{
	struct http_server *server = context;

	if (code == MHD_CONNECTION_NOTIFY_CLOSED)
		http_clients_remove(&server->clients, socket_of(server, connection));
}

/* The library's own thread would close a new connection at its limit, whoever held the others. */
static void *accept_clients(void *context)
{
	struct http_server *server = context;

	for (;;) {
		union http_address peer;
		socklen_t size = sizeof(peer);
		int socket = accept4(server->listener, &peer.any, &size, SOCK_CLOEXEC);

		if (socket < 0 && errno == EINVAL)
			return NULL;
		if (socket < 0)
			usleep(errno == ECONNABORTED ? 0 : SHORTAGE_PAUSE_US);
		else if (!http_clients_add(&server->clients, socket))
			close(socket);
		else if (server->library.MHD_add_connection(server->daemon, socket, &peer.any,
							    size) == MHD_NO)
			http_clients_remove(&server->clients, socket);
	}
}

void http_server_tick(struct http_server *server)
{
	int64_t now = clock_read(CLOCK_MONOTONIC);

	http_clients_expire(&server->clients, now);
	http_refusals_log(&server->routes->refusals, &LOG_STANDARD_ERROR, now);
}

static const char *header(const struct http_server *server, struct MHD_Connection *connection,
			  const char *name)
{
	return server->library.MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* A browser and pprof cannot send a bearer token, but can send it as a password. */
static bool has_token(const struct http_server *server, struct MHD_Connection *connection)
{
	static const char bearer[] = "Bearer ";
	const char *offer = header(server, connection, MHD_HTTP_HEADER_AUTHORIZATION);

	if (offer && strncasecmp(offer, bearer, strlen(bearer)) == 0) {
		offer += strlen(bearer);
		return http_secrets_accept(server->secrets, offer + strspn(offer, " "));
	}

	char *password = NULL;
	char *user = server->library.MHD_basic_auth_get_username_password(connection, &password);
	bool accepted = password && http_secrets_accept(server->secrets, password);

	server->library.MHD_free(user);
	server->library.MHD_free(password);
	return accepted;
}

static int admit(const struct http_server *server, struct MHD_Connection *connection,
		 const char *method, struct http_reply *reply)
{
	const char *host = header(server, connection, MHD_HTTP_HEADER_HOST);
	const char *length = header(server, connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
	size_t size = server->library
			      .MHD_get_connection_info(connection,
						       MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)
			      ->header_size;

	if (size > LARGEST_REQUEST)
		return http_refuse(reply, HTTP_HEADER_TOO_LARGE, "the request is larger than %s",
				   size_format(LARGEST_REQUEST).text);
	if (server->secrets->token.size && !has_token(server, connection))
		return http_refuse(reply, HTTP_UNAUTHORIZED,
				   "the token is missing or wrong; send 'Authorization: Bearer "
				   "TOKEN', or give it as the password");
	/* Any web page can point a name of its own at loopback, and then read what is there. */
	if (!server->secrets->token.size && host && !http_host_is_loopback(host))
		return http_refuse(reply, HTTP_FORBIDDEN,
				   "without a token, the host must be localhost or a loopback "
				   "address; use that, or set token-file");
	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return http_refuse(reply, HTTP_METHOD_NOT_ALLOWED,
				   "this server is read-only; use GET");
	if ((length && strcmp(length, "0") != 0) ||
	    header(server, connection, MHD_HTTP_HEADER_TRANSFER_ENCODING))
		return http_refuse(reply, HTTP_CONTENT_TOO_LARGE,
				   "a request may have no body; put the parameters in the URL");
	return 0;
}

static enum MHD_Result add_parameter(void *context, UNUSED enum MHD_ValueKind kind,
				     const char *name, const char *value)
{
	struct http_request *request = context;

	return array_append(&request->parameters,
			    (struct http_parameter){ name ?: "", value ?: "" })
		       ? MHD_YES
		       : MHD_NO;
}

static enum MHD_Result send_reply(const struct microhttpd *library,
				  struct MHD_Connection *connection, struct http_reply *reply)
{
	const struct {
		bool applies;
		const char *name;
		const char *value;
	} headers[] = {
		{ true, "Content-Type", reply->type ?: "text/plain; charset=utf-8" },
		{ true, "Connection", "close" },
		{ true, "Cache-Control", "no-store" },
		{ true, "X-Content-Type-Options", "nosniff" },
		/* With this, pprof shows the text of an error. */
		{ reply->status != HTTP_OK, "X-Go-Pprof", "1" },
		{ reply->status == HTTP_UNAVAILABLE, "Retry-After", "1" },
		{ reply->status == HTTP_METHOD_NOT_ALLOWED, "Allow", "GET, HEAD" },
		{ reply->status == HTTP_UNAUTHORIZED, "WWW-Authenticate",
		  "Bearer realm=\"hindcast\"" },
		{ reply->status == HTTP_UNAUTHORIZED, "WWW-Authenticate",
		  "Basic realm=\"hindcast\"" },
	};
	struct MHD_Response *response = library->MHD_create_response_from_buffer(
		reply->body.size, reply->body.data, MHD_RESPMEM_MUST_FREE);

	if (!response)
		return MHD_NO;
	reply->body = (struct buffer){ 0 };
	for (size_t i = 0; i < LENGTH(headers); i++)
		if (headers[i].applies)
			library->MHD_add_response_header(response, headers[i].name,
							 headers[i].value);

	enum MHD_Result result = library->MHD_queue_response(connection, reply->status, response);

	library->MHD_destroy_response(response);
	return result;
}

static enum MHD_Result respond(void *context, struct MHD_Connection *connection, const char *path,
			       const char *method, UNUSED const char *version,
			       UNUSED const char *upload, UNUSED size_t *upload_size,
			       UNUSED void **request_context)
{
	struct http_server *server = context;
	/* If there is a token, a request without it is not admitted. */
	struct http_request request = { path, .socket = socket_of(server, connection),
					.has_token = server->secrets->token.size };
	struct http_reply reply = { .status = HTTP_OK };
	int count = server->library.MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND,
							      add_parameter, &request);

	if ((size_t)count != request.parameters.count)
		http_refuse(&reply, HTTP_INTERNAL_ERROR, "out of memory");
	else if (admit(server, connection, method, &reply) == 0 &&
		 http_clients_begin_answer(&server->clients, request.socket,
					   http_routes_is_query(path), &reply) == 0)
		http_routes_answer(&request, &reply, server->routes);

	enum MHD_Result result =
		http_clients_end_answer(&server->clients, request.socket) && !reply.body.failed
			? send_reply(&server->library, connection, &reply)
			: MHD_NO;

	buffer_free(&reply.body);
	array_free(&request.parameters);
	return result;
}

/* The first says why the server did not start. Later ones are clients' doing, and not logged. */
__attribute__((format(printf, 2, 0))) static void
keep_first_error(void *context, const char *format, va_list values)
{
	struct http_server *server = context;

	if (atomic_flag_test_and_set(&server->has_logged))
		return;
	vsnprintf(server->first_error, sizeof(server->first_error), format, values);
	server->first_error[strcspn(server->first_error, "\n")] = '\0';
}

/* A client is accepted with its first bytes, so it is not idle when it has only just come. */
static int listen_on(const char *text, struct hc_error *error)
{
	union http_address address;

	if (http_address_parse(text, &address, error) < 0)
		return -1;

	AUTO_CLOSE int listener = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (listener < 0 ||
	    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    setsockopt(listener, IPPROTO_TCP, TCP_DEFER_ACCEPT, &(int){ SILENCE_IN_KERNEL_S },
		       sizeof(int)) < 0 ||
	    bind(listener, &address.any, sizeof(address)) < 0 || listen(listener, SOMAXCONN) < 0)
		return error_set(error, errno, "cannot listen on %s: %m; change listen in [daemon]",
				 text);
	return take_descriptor(&listener);
}

static int start_library(struct http_server *server, struct hc_error *error)
{
	const struct http_secrets *secrets = server->secrets;
	bool has_tls = secrets->certificate.size;
	struct MHD_OptionItem tls[] = {
		{ has_tls ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0,
		  secrets->certificate.data },
		{ MHD_OPTION_HTTPS_MEM_KEY, 0, secrets->key.data },
		{ MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1" },
		{ MHD_OPTION_END, 0, NULL },
	};

	/* clang-format off */
	server->daemon = server->library.MHD_start_daemon(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC |
			MHD_USE_NO_LISTEN_SOCKET | MHD_USE_ERROR_LOG | (has_tls ? MHD_USE_TLS : 0),
		0, NULL, NULL, respond, server,
		MHD_OPTION_EXTERNAL_LOGGER, keep_first_error, server,
		MHD_OPTION_NOTIFY_CONNECTION, follow_connection, server,
		MHD_OPTION_CONNECTION_LIMIT, 2 * HTTP_MOST_CONNECTIONS, /* never reached */
		MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)REQUEST_MEMORY,
		MHD_OPTION_ARRAY, tls,
		MHD_OPTION_END);
	/* clang-format on */
	if (server->daemon)
		return 0;
	return error_set(error, EINVAL, "cannot serve HTTP: %s%s", server->first_error,
			 has_tls ? "; tls-certificate and tls-key must be a matching pair in PEM"
				 : "");
}

struct http_server *http_server_start(const char *address, const struct http_secrets *secrets,
				      struct http_routes *routes, struct hc_error *error)
{
	AUTO_FREE struct http_server *server = allocate(sizeof(*server), error);

	if (!server)
		return NULL;
	*server = (struct http_server){ .secrets = secrets,
					.routes = routes,
					.has_logged = ATOMIC_FLAG_INIT };
	http_clients_open(&server->clients, &routes->refusals, secrets->certificate.size);
	if (microhttpd_load(&server->library, error) < 0)
		return NULL;

	AUTO_CLOSE int listener = listen_on(address, error);

	if (listener < 0 || start_library(server, error) < 0)
		return NULL;
	server->listener = listener;
	errno = pthread_create(&server->acceptor, NULL, accept_clients, server);
	if (errno) {
		error_system(error, "cannot start a thread");
		server->library.MHD_stop_daemon(server->daemon);
		return NULL;
	}
	take_descriptor(&listener);
	return TAKE(server);
}

void http_server_stop(struct http_server *server)
{
	/* accept() then fails with EINVAL. */
	shutdown(server->listener, SHUT_RDWR);
	pthread_join(server->acceptor, NULL);
	close(server->listener);
	server->library.MHD_stop_daemon(server->daemon);
	http_clients_close(&server->clients);
	free(server);
}
