package io.ullage.formats.settings;

import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.quantity.Quantity;
import io.ullage.core.settings.FreeFloors;
import io.ullage.core.settings.Reservations;
import io.ullage.formats.yaml.Scalars;
import io.ullage.formats.yaml.YamlMapping;
import java.util.Map;
import java.util.TreeMap;

/** Reads {@code disk.keepFree} and {@code disk.keepFreeOn}. */
final class FreeFloorsParser {
    private static final int MAX_PERCENT = 50;

    private FreeFloorsParser() {}

    static FreeFloors parse(YamlMapping disk) {
        YamlMapping named = disk.section("keepFreeOn");
        Map<String, Reservations.Threshold> byPath = new TreeMap<>();
        for (String path : named.keys()) {
            named.checked(() -> Scalars.absolutePath(path));
            byPath.put(path, named.require(path, FreeFloorsParser::floor));
        }
        return new FreeFloors(disk.get("keepFree", FreeFloorsParser::floor).orElse(null), byPath);
    }

    private static Reservations.Threshold floor(String text) {
        if (text.endsWith("%")) {
            return new Reservations.Threshold(
                    0, Scalars.decimal(text.substring(0, text.length() - 1).strip(), MAX_PERCENT));
        }
        long bytes = Quantity.parseMemory(text).value();
        if (bytes != 0 && bytes < Amounts.MIB) {
            throw Failure.badInput(
                    "'" + text + "' is too little; give at least 1Mi, a share such as 5%, or 0 for no floor");
        }
        return new Reservations.Threshold(bytes, 0);
    }
}
