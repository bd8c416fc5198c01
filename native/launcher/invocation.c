#include "invocation.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

int64_t duration_ns(const char *text) {
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"ns", 1},  {"us", 1e3}, {"µs", 1e3},   {"ms", 1e6},
                 {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}, {"d", 86400e9}};
    const size_t unit_count = sizeof units / sizeof *units;
    if (strcmp(text, "0") == 0) {
        return 0;
    }
    double total = 0;
    do {
        size_t digits = strspn(text, "0123456789."), unit = 0;
        while (unit < unit_count && strncmp(text + digits, units[unit].name, strlen(units[unit].name)) != 0) {
            unit++;
        }
        if (digits == 0 || unit == unit_count) {
            return -1;
        }
        total += strtod(text, NULL) * units[unit].ns;
        text += digits + strlen(units[unit].name);
    } while (*text);
    return total < 1e18 ? (int64_t)total : -1;
}

int64_t until_time_of_day_ns(const char *text, time_t now) {
    unsigned hour, minute;
    char more;
    if (sscanf(text, "%2u:%2u%c", &hour, &minute, &more) != 2 || hour > 23 || minute > 59) {
        return -1;
    }
    /* The calendar decides, since a day on which the clocks change does not have 24 hours. */
    for (int days = 0; days < 2; days++) {
        struct tm wall;
        localtime_r(&now, &wall);
        wall.tm_mday += days;
        wall.tm_hour = (int)hour;
        wall.tm_min = (int)minute;
        wall.tm_sec = 0;
        wall.tm_isdst = -1;
        time_t then = mktime(&wall);
        if (then > now) {
            return (then - now) * NS_PER_S;
        }
    }
    return -1;
}

static bool is_option(const char *argument, const char *name) {
    size_t length = strlen(name);
    return strncmp(argument, name, length) == 0 && (argument[length] == '\0' || argument[length] == '=');
}

/* Returns whether it is one of the options that take no value. */
static bool read_flag(struct invocation *invocation, const char *argument) {
    bool help = is_option(argument, "-h") || is_option(argument, "--help") || is_option(argument, "--version");
    bool detach = strcmp(argument, "--detach") == 0;
    invocation->help |= help;
    invocation->detach |= detach;
    return help || detach || is_option(argument, "--verbose");
}

static void read_option(struct invocation *invocation, const char *name, const char *value) {
    if (is_option(name, "--run-dir")) {
        invocation->run_dir = value;
    } else if (is_option(name, "--pid")) {
        invocation->names_pid = true;
        invocation->give_up_ns = invocation->started_ns;
    } else if (is_option(name, "--wait") || is_option(name, "--deadline")) {
        int64_t left_ns = strchr(value, ':') ? until_time_of_day_ns(value, time(NULL)) : duration_ns(value);
        invocation->give_up_ns = invocation->started_ns + (left_ns < 0 ? 0 : left_ns);
    }
}

struct invocation invocation_read(int count, char **arguments, int64_t started_ns) {
    struct invocation invocation = {.options = arguments + 1, .started_ns = started_ns, .give_up_ns = NEVER};
    int at = 1;
    for (; at < count && strcmp(arguments[at], "--") != 0; at++) {
        const char *argument = arguments[at];
        if (argument[0] != '-' || argument[1] == '\0') {
            if (invocation.verb != VERB_OTHER || (strcmp(argument, "run") != 0 && strcmp(argument, "batch") != 0)) {
                break;
            }
            invocation.verb = strcmp(argument, "run") == 0 ? VERB_RUN : VERB_BATCH;
        } else if (strchr(argument, '=')) {
            read_option(&invocation, argument, strchr(argument, '=') + 1);
        } else if (!read_flag(&invocation, argument) && (argument[1] == '-' || argument[2] == '\0') && at + 1 < count &&
                   strcmp(arguments[at + 1], "--") != 0) {
            read_option(&invocation, argument, arguments[++at]);
        }
    }
    invocation.option_count = at - 1;
    invocation.command = arguments + at + (at < count && strcmp(arguments[at], "--") == 0);
    if (invocation.verb == VERB_RUN && invocation.give_up_ns == NEVER) {
        invocation.give_up_ns = started_ns;
    }
    return invocation;
}
