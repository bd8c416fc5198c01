package io.ullage.cli.demo;

import io.ullage.cli.output.Terminal;

/** A line on standard error that is redrawn in place. Off a terminal it draws nothing. */
final class ProgressBar implements AutoCloseable {
    private static final int WIDTH = 30;
    private static final String CLEAR_LINE = "\r\033[K";

    private final boolean live = Terminal.isLive(2);
    private final int steps;
    private int done;

    ProgressBar(int steps) {
        this.steps = steps;
    }

    void advance(String doing) {
        int filled = WIDTH * done++ / steps;
        draw("█".repeat(filled) + "░".repeat(WIDTH - filled) + " " + doing);
    }

    private void draw(String text) {
        if (live) {
            System.err.print(CLEAR_LINE + text);
        }
    }

    @Override
    public void close() {
        draw("");
    }
}
