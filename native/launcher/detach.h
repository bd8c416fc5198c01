/* `batch --detach` has two steps, so that a refusal still reaches the caller. */
#ifndef ULLAGE_DETACH_H
#define ULLAGE_DETACH_H

#include <stdbool.h>

/* Returns in a child with a session of its own. The caller's process waits, and has the child's status if that ends
 * before detach_finish. Returns what detach_finish needs. */
int detach_begin(void);

/* Sends the streams that are not files to a log, says where that is, and lets the caller's process exit. Returns
 * whether stdout goes to the log. */
bool detach_finish(int caller, const char *program);

#endif
