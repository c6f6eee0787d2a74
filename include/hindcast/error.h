/* How libhindcast reports failure. The library never prints and never exits. */
#ifndef HINDCAST_ERROR_H
#define HINDCAST_ERROR_H

#ifdef __cplusplus
#define HC_API extern "C" __attribute__((visibility("default")))
#else
#define HC_API __attribute__((visibility("default")))
#endif

/* A function that fails returns -1 or NULL and fills this in, unless it was given NULL. */
struct hc_error {
	int code;          /* an errno value */
	char message[508]; /* one line: the thing, the cause and the way out */
};

#endif
