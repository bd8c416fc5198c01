package io.ullage.cli.demo;

/**
 * Moves a rival's cap between rounds: up if the service's bound held, and down if not. So it settles around the best
 * cap that an operator could choose, and no single noisy round decides that.
 */
final class FixedCapSearch {
    private double bytes;
    private double factor = 2;
    private int direction;

    FixedCapSearch(long firstBytes) {
        bytes = (double) firstBytes;
    }

    long bytes() {
        return (long) bytes;
    }

    void move(boolean held) {
        int next = held ? 1 : -1;
        if (next == -direction) {
            factor = Math.sqrt(2);
        }
        direction = next;
        bytes *= Math.pow(factor, next);
    }
}
