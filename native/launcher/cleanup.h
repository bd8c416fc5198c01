/* A process that removes an attempt's TMPDIR if the launcher is killed before it can. */
#ifndef ULLAGE_CLEANUP_H
#define ULLAGE_CLEANUP_H

#include <sys/types.h>

/* Every signal must be blocked. Returns the process, or -1. */
pid_t cleanup_start(const char *tmpdir);

/* Ends it and waits for it, since an orphan stays a zombie in a container with no init. Does nothing for -1. */
void cleanup_cancel(pid_t cleanup);

#endif
