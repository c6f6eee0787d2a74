/*
 * Who besides its owner may read what a daemon keeps: the group of `[daemon] group`, or nobody.
 * The perf.data of sessions is never shared, since it may hold memory.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

#define NO_GROUP ((gid_t)-1)

/* A group's name or number, into a gid_t. */
int sharing_read_group(const char *value, void *group, struct hc_error *error);

/* Brings into line all that the base already holds. `path` is for messages, here and below. */
int share_base(int base, const char *path, gid_t group, struct hc_error *error);

/* The same for a directory of ours and its files. own_file_create() follows suit in it. */
int share_directory(int directory, const char *path, gid_t group, struct hc_error *error);

/* The same for one file or socket. What is missing or not ours is left alone. Sets errno. */
bool share_file(int directory, const char *name, gid_t group);

/* Whether the process at the other end of a socket is in the group. */
bool sharing_admits_peer(int socket, gid_t group);
