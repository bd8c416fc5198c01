package io.ullage.core.journal;

import java.util.Arrays;

/** The means by which batch is confined. */
public enum BackendKind {
    CGROUP_V1("cgroup-v1"),
    CGROUP_V2("cgroup-v2"),
    PROCESS("process");

    private final String label;

    BackendKind(String label) {
        this.label = label;
    }

    public String label() {
        return label;
    }

    public static BackendKind labelled(String label) {
        return Arrays.stream(values())
                .filter(kind -> kind.label.equals(label))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("no back end " + label));
    }
}
