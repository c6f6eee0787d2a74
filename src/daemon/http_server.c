#include "daemon/http_server.h"

#include <microhttpd.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/library.h"
#include "base/units.h"

#define MICROHTTPD_FUNCTIONS(F)                 \
	F(MHD_start_daemon)                     \
	F(MHD_stop_daemon)                      \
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
#define TIME_TO_ASK (5 * SECOND)
#define TIME_TO_RECEIVE MINUTE
#define NO_DEADLINE INT64_MAX

enum {
	MOST_CONNECTIONS = 32,
	MOST_CONNECTIONS_OF_A_PEER = 16,
};

/* The library's own timeout is for silence, which a byte now and then would put off for ever. */
struct client {
	int socket;
	int64_t deadline; /* on the monotonic clock */
};

struct http_server {
	struct microhttpd library;
	struct MHD_Daemon *daemon;
	const struct http_secrets *secrets;
	http_handler *handle;
	void *context;

	pthread_mutex_t lock; /* of the rest */
	ARRAY(struct client) clients;
	char complaint[256]; /* the library's first */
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
	struct client client = { socket_of(server, connection),
				 clock_read(CLOCK_MONOTONIC) + TIME_TO_ASK };

	pthread_mutex_lock(&server->lock);
	for (size_t i = 0; i < server->clients.count; i++)
		if (server->clients.items[i].socket == client.socket)
			array_remove(&server->clients, i, 1);
	if (code == MHD_CONNECTION_NOTIFY_STARTED && !array_append(&server->clients, client))
		shutdown(client.socket, SHUT_RDWR);
	pthread_mutex_unlock(&server->lock);
}

static void set_deadline(struct http_server *server, int socket, int64_t deadline)
{
	pthread_mutex_lock(&server->lock);
	array_for_each(client, &server->clients)
		if (client->socket == socket)
			client->deadline = deadline;
	pthread_mutex_unlock(&server->lock);
}

void http_server_tend(struct http_server *server)
{
	int64_t now = clock_read(CLOCK_MONOTONIC);

	pthread_mutex_lock(&server->lock);
	array_for_each(client, &server->clients)
		if (client->deadline < now)
			shutdown(client->socket, SHUT_RDWR);
	pthread_mutex_unlock(&server->lock);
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
	struct http_request request = { .path = path,
					.socket = socket_of(server, connection),
					.has_token = server->secrets->token
							     .size /* or it is not admitted */ };
	struct http_reply reply = { .status = HTTP_OK };
	int count = server->library.MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND,
							      add_parameter, &request);

	if ((size_t)count != request.parameters.count) {
		http_refuse(&reply, HTTP_INTERNAL_ERROR, "out of memory");
	} else if (admit(server, connection, method, &reply) == 0) {
		set_deadline(server, request.socket, NO_DEADLINE);
		server->handle(&request, &reply, server->context);
		set_deadline(server, request.socket, clock_read(CLOCK_MONOTONIC) + TIME_TO_RECEIVE);
	}

	enum MHD_Result result =
		reply.body.failed ? MHD_NO : send_reply(&server->library, connection, &reply);

	buffer_free(&reply.body);
	array_free(&request.parameters);
	return result;
}

/* The first says why the server did not start. Later ones are clients' doing, and not logged. */
__attribute__((format(printf, 2, 0))) static void keep_complaint(void *context, const char *format,
								 va_list values)
{
	struct http_server *server = context;

	pthread_mutex_lock(&server->lock);
	if (!server->complaint[0]) {
		vsnprintf(server->complaint, sizeof(server->complaint), format, values);
		server->complaint[strcspn(server->complaint, "\n")] = '\0';
	}
	pthread_mutex_unlock(&server->lock);
}

static int listen_on(const char *text, struct hc_error *error)
{
	union http_address address;

	if (http_address_parse(text, &address, error) < 0)
		return -1;

	AUTO_CLOSE int listener = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (listener < 0 ||
	    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(listener, &address.any, sizeof(address)) < 0 || listen(listener, SOMAXCONN) < 0)
		return error_set(error, errno, "cannot listen on %s: %m; change listen in [daemon]",
				 text);
	return take_descriptor(&listener);
}

/* The library takes over `listener`. */
static int start_library(struct http_server *server, int listener, struct hc_error *error)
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
			MHD_USE_ERROR_LOG | (has_tls ? MHD_USE_TLS : 0),
		0, NULL, NULL, respond, server,
		MHD_OPTION_EXTERNAL_LOGGER, keep_complaint, server,
		MHD_OPTION_LISTEN_SOCKET, listener,
		MHD_OPTION_NOTIFY_CONNECTION, follow_connection, server,
		MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS,
		MHD_OPTION_PER_IP_CONNECTION_LIMIT, MOST_CONNECTIONS_OF_A_PEER,
		MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)REQUEST_MEMORY,
		MHD_OPTION_ARRAY, tls,
		MHD_OPTION_END);
	/* clang-format on */
	if (server->daemon)
		return 0;
	return error_set(error, EINVAL, "cannot serve HTTP: %s%s", server->complaint,
			 has_tls ? "; tls-certificate and tls-key must be a matching pair in PEM"
				 : "");
}

struct http_server *http_server_start(const char *address, const struct http_secrets *secrets,
				      http_handler *handle, void *context, struct hc_error *error)
{
	AUTO_FREE struct http_server *server = malloc(sizeof(*server));

	if (!server) {
		error_memory(error);
		return NULL;
	}
	*server = (struct http_server){ .secrets = secrets,
					.handle = handle,
					.context = context,
					.lock = PTHREAD_MUTEX_INITIALIZER };
	if (microhttpd_load(&server->library, error) < 0)
		return NULL;

	int listener = listen_on(address, error);

	return listener < 0 || start_library(server, listener, error) < 0 ? NULL : TAKE(server);
}

void http_server_stop(struct http_server *server)
{
	server->library.MHD_stop_daemon(server->daemon);
	array_free(&server->clients);
	free(server);
}
