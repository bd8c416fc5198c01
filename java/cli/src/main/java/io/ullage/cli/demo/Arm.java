package io.ullage.cli.demo;

import java.util.Locale;

/** An arrangement of the service and the batch work. */
public enum Arm {
    ALONE("no batch work"),
    UNMANAGED("batch as an equal"),
    STATIC("a fixed share, set by hand"),
    IDLE("the kernel's lowest priority"),
    ULLAGE("lent by the agent");

    final String meaning;

    Arm(String meaning) {
        this.meaning = meaning;
    }

    String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
