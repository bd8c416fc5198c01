package io.ullage.agent.guard;

/**
 * One round of a guard's thread.
 *
 * @param sinceNs when the round before it began
 */
public record Tick(Budget budget, long nowNs, long sinceNs) {
    public long elapsedNs() {
        return nowNs - sinceNs;
    }
}
