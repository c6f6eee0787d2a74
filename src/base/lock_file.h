/*
 * A lock that only those who may write its file can hold. Whoever can read a file or a directory
 * can flock() it, so that is of no use here. They can also take a read lock, but a file that has
 * one is simply replaced.
 */
#pragma once

#include <fcntl.h>

#define LOCK_FILE "lock"

/*
 * Locks LOCK_FILE in `directory`, making it if need be, and gives it `mode`. `command` is F_SETLK
 * or F_OFD_SETLK. Returns the descriptor that holds the lock, or -1 with errno set: ELOOP for a
 * link, and EBUSY if another holds it. `holder`, unless NULL, then gets the pid of a POSIX lock.
 */
int lock_file_take(int directory, int command, mode_t mode, pid_t *holder);

/* The same with F_OFD_SETLK and the mode of the directory's files, but it waits for the holder. */
int lock_file_await(int directory);

/* Removes the file, if `lock` is open, and closes that. */
void lock_file_release(int directory, int *lock);
