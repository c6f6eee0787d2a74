#include "http/tcp_peer.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <string.h>

#include "settings/http_settings.h"

enum {
	LOOPBACK_INTERFACE = 1 /* in every network namespace */
};

static void put_end(const union http_address *end, __be32 address[4], __be16 *port)
{
	if (end->any.sa_family == AF_INET6)
		memcpy(address, &end->v6.sin6_addr, sizeof(end->v6.sin6_addr));
	else
		address[0] = end->v4.sin_addr.s_addr;
	*port = end->any.sa_family == AF_INET6 ? end->v6.sin6_port : end->v4.sin_port;
}

/* Our connection as its other end sees it. The kernel matches mapped addresses with IPv4 ones. */
static int describe_peer(int connection, struct inet_diag_req_v2 *wanted)
{
	union http_address ours = { 0 };
	union http_address theirs = { 0 };

	if (getsockname(connection, &ours.any, &(socklen_t){ sizeof(ours) }) < 0 ||
	    getpeername(connection, &theirs.any, &(socklen_t){ sizeof(theirs) }) < 0)
		return -1;
	*wanted = (struct inet_diag_req_v2){
		.sdiag_family = (uint8_t)ours.any.sa_family,
		.sdiag_protocol = IPPROTO_TCP,
		.id = { .idiag_if = LOOPBACK_INTERFACE,
			.idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } },
	};
	put_end(&theirs, wanted->id.idiag_src, &wanted->id.idiag_sport);
	put_end(&ours, wanted->id.idiag_dst, &wanted->id.idiag_dport);
	return 0;
}

/* The kernel has answered by the time that send() returns. */
static int look_up(const struct inet_diag_req_v2 *wanted, struct inet_diag_msg *found)
{
	AUTO_CLOSE int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = { { sizeof(request), SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST },
		      *wanted };
	struct {
		struct nlmsghdr header;
		union {
			struct nlmsgerr failure;
			struct inet_diag_msg socket;
		};
	} reply = { 0 };

	if (kernel < 0 || send(kernel, &request, sizeof(request), 0) < 0 ||
	    recv(kernel, &reply, sizeof(reply), MSG_DONTWAIT) < 0)
		return -1;
	*found = reply.socket;
	errno = reply.header.nlmsg_type == NLMSG_ERROR ? -reply.failure.error : EPROTO;
	return reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY ? 0 : -1;
}

/* A closed socket has no inode and passes for root's. A listener stands in for one that has gone.
 */
static bool is_open_connection(const struct inet_diag_msg *socket)
{
	return socket->idiag_inode != 0 &&
	       (socket->idiag_state == TCP_ESTABLISHED || socket->idiag_state == TCP_FIN_WAIT1 ||
		socket->idiag_state == TCP_FIN_WAIT2);
}

int tcp_peer_user(int connection, uid_t *user, struct hc_error *error)
{
	struct inet_diag_req_v2 wanted;
	struct inet_diag_msg found = { 0 };

	if ((describe_peer(connection, &wanted) < 0 || look_up(&wanted, &found) < 0) &&
	    errno != ENOENT)
		return error_system(error, "cannot ask the kernel's sock_diag who is calling");
	if (!is_open_connection(&found))
		return error_set(error, ENOENT,
				 "the kernel does not say who is calling: the caller is in another "
				 "network namespace, or the module tcp_diag is missing");
	*user = found.idiag_uid;
	return 0;
}
