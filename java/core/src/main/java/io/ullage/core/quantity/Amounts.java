package io.ullage.core.quantity;

import java.util.Locale;

/** Measured amounts, rounded for people to read. */
public final class Amounts {
    public static final long MIB = 1 << 20;

    private Amounts() {}

    public static String bytes(long bytes) {
        if (bytes < MIB) {
            return bytes / 1024 + "Ki";
        }
        return bytes < 10_240 * MIB ? bytes / MIB + "Mi" : String.format(Locale.ROOT, "%.1fGi", bytes / (1024.0 * MIB));
    }

    public static String cpu(long millicores) {
        return millicores % 1000 == 0 ? Long.toString(millicores / 1000) : millicores + "m";
    }

    /** {@code 1 CPU}, {@code 2 CPUs}. */
    public static String count(long number, String noun) {
        return number + " " + noun + (number == 1 ? "" : "s");
    }
}
