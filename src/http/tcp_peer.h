/* Who is at the other end of a TCP connection within this host, as the kernel's sock_diag tells. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/*
 * The user who made the peer's socket. Fails if that has been closed, or is in another network
 * namespace or on another host.
 */
int tcp_peer_user(int connection, uid_t *user, struct hc_error *error);
