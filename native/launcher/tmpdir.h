/* The private directory that each attempt of a job has for TMPDIR. */
#ifndef ULLAGE_TMPDIR_H
#define ULLAGE_TMPDIR_H

#include <stdbool.h>

/* Makes one beneath the caller's, and returns its path for free(). Returns NULL and sets errno if it cannot. */
char *tmpdir_make(void);

/* Removes all in it too, but follows no link and enters no mount. Returns whether it is gone. */
bool tmpdir_remove(const char *path);

/* Takes TMPDIR out of that of the job which started this one, since that goes with its attempt. */
void tmpdir_leave_outer(void);

#endif
