package io.ullage.cli.output;

import io.ullage.core.quantity.Amounts;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Figures as the cells of a table, where null is unknown. */
public final class Cells {
    private Cells() {}

    public static @Nullable String bytes(@Nullable Long bytes) {
        return bytes == null ? null : Amounts.bytes(bytes);
    }

    public static @Nullable String cpus(@Nullable Long millicores) {
        return millicores == null ? null : String.format(Locale.ROOT, "%.2f", millicores / 1000.0);
    }

    public static @Nullable String percent(@Nullable Long permille) {
        return permille == null ? null : String.format(Locale.ROOT, "%.1f%%", permille / 10.0);
    }

    public static @Nullable String seconds(@Nullable Long ms) {
        return ms == null ? null : String.format(Locale.ROOT, "%.1fs", ms / 1000.0);
    }
}
