package io.ullage.core.quantity;

import io.ullage.core.failure.Failure;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A Kubernetes quantity, such as {@code 500m} or {@code 2Gi}, capped at what a long holds. Quantities of equal amount
 * are equal.
 */
public final class Quantity {
    private static final Pattern SYNTAX = Pattern.compile(
            "([+-]?(?:\\d{1,30}(?:\\.\\d{0,30})?|\\.\\d{1,30}))(?:[eE]([+-]?\\d{1,2})|([KMGTPE]i|[numkMGTPE])?)");
    private static final List<String> DECIMAL = List.of("n", "u", "m", "", "k", "M", "G", "T", "P", "E");
    private static final List<String> BINARY = List.of("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei");
    private static final int NANO_DIGITS = 9;
    private static final BigDecimal LARGEST = BigDecimal.valueOf(Long.MAX_VALUE);

    private enum Notation {
        DECIMAL,
        BINARY,
        EXPONENT
    }

    private final BigDecimal amount;
    private final Notation notation;
    private final long value;
    private final long millis;

    private Quantity(BigDecimal amount, Notation notation) {
        this.amount = clamp(amount).setScale(NANO_DIGITS, RoundingMode.UP);
        this.notation = notation;
        value = this.amount.setScale(0, RoundingMode.UP).longValueExact();
        millis = clamp(this.amount.movePointRight(3).setScale(0, RoundingMode.UP))
                .longValueExact();
    }

    public static Quantity parse(String text) {
        Matcher parts = SYNTAX.matcher(text);
        if (!parts.matches()) {
            throw Failure.badInput("'" + text + "' is not a quantity; " + adviceFor(text));
        }
        var number = new BigDecimal(parts.group(1));
        if (parts.group(2) != null) {
            return new Quantity(number.scaleByPowerOfTen(Integer.parseInt(parts.group(2))), Notation.EXPONENT);
        }
        String suffix = Objects.requireNonNullElse(parts.group(3), "");
        if (suffix.endsWith("i")) {
            return new Quantity(
                    number.multiply(BigDecimal.valueOf(1L << (10 * BINARY.indexOf(suffix)))), Notation.BINARY);
        }
        return new Quantity(number.scaleByPowerOfTen(3 * DECIMAL.indexOf(suffix) - NANO_DIGITS), Notation.DECIMAL);
    }

    /** A number of CPUs, which cannot be negative. */
    public static Quantity parseCpu(String text) {
        Quantity cpus = parseNonNegative(text);
        if (cpus.amount.compareTo(BigDecimal.valueOf(1_000_000)) >= 0) {
            throw Failure.badInput("'" + text + "' is a million CPUs or more; thousandths take a small m, as in 500m");
        }
        return cpus;
    }

    /** A number of bytes. Kubernetes takes {@code 100m} for a tenth of a byte, which nobody means. */
    public static Quantity parseMemory(String text) {
        Quantity bytes = parseNonNegative(text);
        if (bytes.amount.signum() == 0 || bytes.value() >= Amounts.MIB) {
            return bytes;
        }
        if (text.endsWith("m")) {
            throw Failure.badInput("'%s' means thousandths of a byte; write %sMi for mebibytes"
                    .formatted(text, text.substring(0, text.length() - 1)));
        }
        // A fraction, as in 0.1Mi, would be printed in thousandths, and refused when it is read again.
        return bytes.isWhole() ? bytes : ofBytes(bytes.value());
    }

    /** A number of bytes that a person has typed, who does not mean 512 bytes by {@code 512}. */
    public static Quantity parseSize(String text) {
        Quantity bytes = parseMemory(text);
        if (bytes.value() > 0 && bytes.value() < Amounts.MIB && text.matches("\\+?[\\d.]+")) {
            throw Failure.badInput("'%1$s' means bytes; add a unit, as in %1$sMi or %1$sGi".formatted(text));
        }
        return bytes;
    }

    /** A number of things that cannot be divided. */
    public static Quantity parseCount(String text) {
        Quantity count = parseNonNegative(text);
        if (!count.isWhole()) {
            throw Failure.badInput("'" + text + "' is not a whole number; this resource cannot be divided");
        }
        return count;
    }

    public static Quantity ofBytes(long bytes) {
        return new Quantity(BigDecimal.valueOf(bytes), Notation.BINARY);
    }

    public static Quantity ofMillis(long millis) {
        return new Quantity(BigDecimal.valueOf(millis, 3), Notation.DECIMAL);
    }

    private static Quantity parseNonNegative(String text) {
        Quantity quantity = parse(text);
        if (quantity.amount.signum() < 0) {
            throw Failure.badInput("'" + text + "' is negative; give an amount of zero or more");
        }
        return quantity;
    }

    private static String adviceFor(String text) {
        Matcher bytes = Pattern.compile("(?i)([\\d.]{1,30}) ?([KMGT])i?B?").matcher(text);
        if (!bytes.matches()) {
            return "write a number with an optional suffix, such as 2, 500m or 4Gi";
        }
        String prefix = bytes.group(2).toUpperCase(Locale.ROOT);
        return "write %1$s%2$si (powers of 1024) or %1$s%3$s (powers of 1000)"
                .formatted(bytes.group(1), prefix, prefix.replace('K', 'k'));
    }

    private static BigDecimal clamp(BigDecimal value) {
        return value.min(LARGEST).max(LARGEST.negate());
    }

    private boolean isWhole() {
        return amount.stripTrailingZeros().scale() <= 0;
    }

    /** The amount in whole units, rounded up. */
    public long value() {
        return value;
    }

    /** The amount in thousandths, rounded up. */
    public long millis() {
        return millis;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Quantity that && amount.compareTo(that.amount) == 0;
    }

    @Override
    public int hashCode() {
        return amount.hashCode();
    }

    /** The canonical form: the same family of suffixes, and the largest one that leaves an integer. */
    @Override
    public String toString() {
        if (amount.signum() == 0) {
            return "0";
        }
        BigDecimal exact = amount.stripTrailingZeros();
        if (notation == Notation.BINARY && exact.scale() <= 0 && exact.abs().longValueExact() >= 1024) {
            long whole = exact.longValueExact();
            int step = Long.numberOfTrailingZeros(whole) / 10;
            return (whole >> (10 * step)) + BINARY.get(step);
        }
        int exponent = Math.floorDiv(-exact.scale(), 3) * 3;
        if (notation == Notation.EXPONENT) {
            return exact.scaleByPowerOfTen(-exponent).toBigInteger() + (exponent == 0 ? "" : "e" + exponent);
        }
        return exact.scaleByPowerOfTen(-exponent).toBigInteger() + DECIMAL.get((exponent + NANO_DIGITS) / 3);
    }
}
