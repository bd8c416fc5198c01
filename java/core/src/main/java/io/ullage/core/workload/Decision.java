package io.ullage.core.workload;

/** The answer to a pod. */
public sealed interface Decision {
    record Granted(Grant grant) implements Decision {}

    record Refused(Refusal refusal) implements Decision {}
}
