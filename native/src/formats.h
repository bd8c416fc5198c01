/* Turns lines of cgroupfs and procfs files into fields. */
#ifndef ULLAGE_FORMATS_H
#define ULLAGE_FORMATS_H

#include <stdbool.h>

#include "ullage.h"

/* Makes every field that the file feeds unknown. */
void forget_fields(const struct ullage_sweep *sweep, const struct ullage_file *file);

/* Parses one line, given without its newline. Returns false once the rest of the file is of no interest. */
bool parse_line(const struct ullage_sweep *sweep, const struct ullage_file *file, const char *line, const char *end);

/* Whether a short read can be followed by more. Most kernel files are rendered whole; these come a page at a time. */
bool is_paged(const struct ullage_file *file);

/* The number in a column of /proc/PID/stat, counted from 1 as in proc(5). */
int64_t pid_stat_column(const char *line, const char *end, int column);

#endif
