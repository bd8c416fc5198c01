package io.ullage.core.workload;

import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Quantity;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;

/** Amounts by Kubernetes resource name. An absent resource counts as zero. */
public record Resources(Map<String, Quantity> amounts) {
    public static final String CPU = "cpu";
    public static final String MEMORY = "memory";
    public static final Resources NONE = new Resources(Map.of());

    public Resources {
        amounts = Collections.unmodifiableMap(new TreeMap<>(amounts));
    }

    public static Resources parse(Map<String, String> text) {
        Map<String, Quantity> amounts = new HashMap<>();
        text.forEach((name, amount) -> amounts.put(
                name,
                switch (name) {
                    case CPU -> Quantity.parseCpu(amount);
                    case MEMORY -> Quantity.parseMemory(amount);
                    default -> throw Failure.badInput("there is no resource '" + name + "'; choose cpu or memory");
                }));
        return new Resources(amounts);
    }

    public Map<String, String> toText() {
        Map<String, String> text = new TreeMap<>();
        amounts.forEach((name, amount) -> text.put(name, amount.toString()));
        return text;
    }

    /** These amounts, and those of {@code defaults} for the resources that are absent here. */
    public Resources orElse(Resources defaults) {
        Map<String, Quantity> merged = new HashMap<>(defaults.amounts);
        merged.putAll(amounts);
        return new Resources(merged);
    }

    public long cpuMillis() {
        Quantity cpu = amounts.get(CPU);
        return cpu == null ? 0 : cpu.millis();
    }

    public long memoryBytes() {
        Quantity memory = amounts.get(MEMORY);
        // An exbibyte fits nowhere either, and sums of it do not overflow.
        return memory == null ? 0 : Math.min(memory.value(), 1L << 56);
    }
}
