#include <fcntl.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sched.h>
#include <sys/fsuid.h>
#include <sys/ioctl.h>

#include "unit/unit.h"

#include "http/tcp_peer.h"
#include "settings/http_settings.h"

struct connection {
	int client;
	int server;
	union http_address client_address;
};

#define AUTO_CONNECTION CLEANUP(connection_close)

static void connection_close(struct connection *connection)
{
	close_descriptor(&connection->client);
	close_descriptor(&connection->server);
}

static uid_t caller(void)
{
	return geteuid() ?: 54321;
}

static int listen_at(union http_address *address)
{
	int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	assert_int_equal(bind(listener, &address->any, sizeof(*address)), 0);
	assert_int_equal(listen(listener, 1), 0);
	assert_int_equal(getsockname(listener, &address->any, &(socklen_t){ sizeof(*address) }), 0);
	return listener;
}

static struct connection connect_by(const char *device)
{
	union http_address address = { .v4 = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } } };
	AUTO_CLOSE int listener = listen_at(&address);
	struct connection made;

	setfsuid(caller());
	made.client = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	setfsuid(geteuid());
	assert_int_equal(
		setsockopt(made.client, SOL_SOCKET, SO_BINDTODEVICE, device, strlen(device)), 0);
	assert_int_equal(connect(made.client, &address.any, sizeof(address)), 0);
	made.server = accept4(listener, &made.client_address.any, &(socklen_t){ sizeof(address) },
			      SOCK_CLOEXEC);
	return made;
}

static void expect_user(const struct connection *connection, bool is_known)
{
	uid_t user = (uid_t)-1;

	assert_int_equal(tcp_peer_user(connection->server, &user, NULL), is_known ? 0 : -1);
	assert_int_equal(user, is_known ? caller() : (uid_t)-1);
}

static void await_hang_up(const struct connection *connection)
{
	assert_int_equal(poll(&(struct pollfd){ connection->server, POLLRDHUP, 0 }, 1, -1), 1);
}

static void a_peer_is_known_until_it_closes_and_never_passes_for_root(UNUSED void **state)
{
	static const char *const devices[] = { "", "lo" };

	for (size_t i = 0; i < LENGTH(devices); i++) {
		AUTO_CONNECTION struct connection connection = connect_by(devices[i]);

		expect_user(&connection, true);
		shutdown(connection.client, SHUT_WR);
		await_hang_up(&connection);
		expect_user(&connection, true);
		close_descriptor(&connection.client);
		expect_user(&connection, false);
	}
}

static void a_listener_on_the_port_of_a_peer_that_has_gone_is_not_it(UNUSED void **state)
{
	AUTO_CONNECTION struct connection connection = connect_by("");

	/* A socket in repair vanishes without a word. */
	if (setsockopt(connection.client, IPPROTO_TCP, TCP_REPAIR, &(int){ 1 }, sizeof(int)) < 0) {
		connection_close(&connection);
		print_message("TCP_REPAIR needs root\n");
		skip();
	}
	close_descriptor(&connection.client);

	AUTO_CLOSE int listener = listen_at(&connection.client_address);

	expect_user(&connection, false);
}

static void a_peer_in_another_network_namespace_is_unknown(UNUSED void **state)
{
	AUTO_CLOSE int home = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);

	if (unshare(CLONE_NEWNET) < 0) {
		print_message("a network namespace needs root\n");
		skip();
	}

	AUTO_CLOSE int control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq up = { .ifr_name = "lo", .ifr_flags = IFF_UP };

	assert_int_equal(ioctl(control, SIOCSIFFLAGS, &up), 0);

	AUTO_CONNECTION struct connection connection = connect_by("");

	expect_user(&connection, true);
	assert_int_equal(setns(home, CLONE_NEWNET), 0);
	expect_user(&connection, false);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_peer_is_known_until_it_closes_and_never_passes_for_root),
		cmocka_unit_test(a_listener_on_the_port_of_a_peer_that_has_gone_is_not_it),
		cmocka_unit_test(a_peer_in_another_network_namespace_is_unknown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
