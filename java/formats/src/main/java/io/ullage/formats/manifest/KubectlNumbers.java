package io.ullage.formats.manifest;

import io.ullage.core.failure.Failure;
import java.math.BigDecimal;

/** Numbers as kubectl reads them from YAML, where {@code 2.0}, {@code 0x2} and {@code 1_000} are whole numbers. */
final class KubectlNumbers {
    private KubectlNumbers() {}

    static long integer(String text) {
        String plain = decimal(text.matches("[-+]?0[0-7]{1,20}") ? text.replaceFirst("0", "0o") : text);
        try {
            if (plain.matches("[-+]?[\\d.]{1,40}([eE][-+]?\\d{1,2})?")) {
                return new BigDecimal(plain).longValueExact();
            }
        } catch (NumberFormatException | ArithmeticException e) {
            throw notWhole(text);
        }
        throw notWhole(text);
    }

    /** In base ten and without underscores. Text that is no such number stays as it is. */
    static String decimal(String text) {
        String digits = text.replace("_", "");
        if (digits.matches("[-+]?0(x\\p{XDigit}{1,15}|o[0-7]{1,20})")) {
            return Long.toString(Long.decode(digits.replace("o", "")));
        }
        return text.matches("[-+]?\\d[\\d_.]*") ? digits : text;
    }

    private static Failure notWhole(String text) {
        return Failure.badInput("'" + text + "' will not do; give a plain whole number");
    }
}
