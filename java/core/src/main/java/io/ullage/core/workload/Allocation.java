package io.ullage.core.workload;

import org.jspecify.annotations.Nullable;

/**
 * An admitted pod.
 *
 * @param process the process that it was admitted for, if any. Such a pod is released when its last process ends
 */
public record Allocation(Pod pod, @Nullable ProcessId process) {
    public String uid() {
        return pod.uid();
    }

    public boolean isBatch() {
        return pod.level() == Level.RECLAIMED;
    }
}
