package io.ullage.core.advisor;

/** What batch can be promised, including what it has already. */
public record Headroom(long millicores, long memoryBytes) {

    public static final Headroom UNBOUNDED = new Headroom(Long.MAX_VALUE, Long.MAX_VALUE);

    /** Down at once, and up by {@code step} at most. */
    Headroom towards(Headroom measured, Headroom step) {
        return new Headroom(
                Math.min(measured.millicores, millicores + step.millicores),
                Math.min(measured.memoryBytes, memoryBytes + step.memoryBytes));
    }
}
