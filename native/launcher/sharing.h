/* Who else has a file open, as far as procfs shows. Of each process it looks at stdout and stderr, and of the
 * launcher's ancestors at every descriptor. */
#ifndef ULLAGE_SHARING_H
#define ULLAGE_SHARING_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* Ancestors do not count, since a shell may hold the file that it has opened for its command. */
bool is_held_by_stranger(const struct stat *file);

/* Whether the parent holds it and has other children, as xargs does. */
bool is_handed_to_siblings(const struct stat *file);

/* The bytes that the ancestors which hold it have written anywhere, with those of the children that they have waited
 * for. While this stands still, they have not written to the file. Returns -1 if it cannot be read. */
int64_t written_by_holding_ancestors(const struct stat *file);

#endif
