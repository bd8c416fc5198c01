# The system tests, the benchmarks and scripts/e2e each run this when they need the load.
../../../../../target/memory_load: memory_load.c
	$(CC) -std=c11 -D_GNU_SOURCE -O2 -pthread -Wall -Wextra -Wconversion -Wshadow -Wno-unused-parameter -Werror -o $@ $<
