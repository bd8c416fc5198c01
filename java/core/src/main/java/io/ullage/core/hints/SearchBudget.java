package io.ullage.core.hints;

/** What is left of the steps that one decision may take. */
final class SearchBudget {
    /** Some tens of milliseconds. */
    private long stepsLeft = 1_000_000;

    /** Returns false once the steps have run out. */
    boolean spend(int steps) {
        stepsLeft -= steps;
        return !isSpent();
    }

    boolean isSpent() {
        return stepsLeft < 0;
    }
}
