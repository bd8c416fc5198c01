package io.ullage.core.workload;

import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.quantity.Quantity;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** Amounts by Kubernetes resource name. An absent resource counts as zero. */
public record Resources(Map<String, Quantity> amounts) {
    public static final String CPU = "cpu";
    public static final String MEMORY = "memory";
    public static final String STORAGE = "ephemeral-storage";
    public static final String RECLAIMED_CPU = "ullage.io/reclaimed-millicpu";
    public static final String RECLAIMED_MEMORY = "ullage.io/reclaimed-memory";
    public static final String BANDWIDTH = "ullage.io/bandwidth";
    public static final Resources NONE = new Resources(Map.of());

    private static final int MAX_KINDS = 64;
    private static final String HUGE_PAGES = "hugepages-";
    private static final Map<String, String> KATALYST_NAMES = Map.of(
            "resource.katalyst.kubewharf.io/reclaimed_millicpu", RECLAIMED_CPU,
            "resource.katalyst.kubewharf.io/reclaimed_memory", RECLAIMED_MEMORY,
            "resource.katalyst.kubewharf.io/net_bandwidth", BANDWIDTH);
    private static final Pattern EXTENDED_NAME = Pattern.compile("[a-z0-9][-.a-z0-9]{0,252}/[A-Za-z0-9][-.\\w]{0,62}");

    /** This much fits nowhere, and sums of it do not overflow. */
    private static final long MOST = 1L << 55;

    public Resources {
        amounts = Collections.unmodifiableMap(new TreeMap<>(amounts));
    }

    public static Resources parse(Map<String, String> text) {
        Map<String, Quantity> all = new HashMap<>();
        text.forEach((name, amount) -> parseInto(all, name, amount));
        return new Resources(all);
    }

    /** These amounts and one more, which is checked and filed under its usual name. */
    public Resources withParsed(String givenName, String text) {
        requireFew(amounts.size() + 1);
        Map<String, Quantity> all = new HashMap<>(amounts);
        parseInto(all, givenName, text);
        return new Resources(all);
    }

    public static void requireFew(int kinds) {
        if (kinds > MAX_KINDS) {
            throw Failure.badInput("one list may name " + MAX_KINDS + " resources at most; remove some");
        }
    }

    private static void parseInto(Map<String, Quantity> all, String givenName, String text) {
        String name = usualName(givenName);
        if (all.containsKey(name)) {
            throw Failure.badInput(name + " is given twice, under two of its names; keep one");
        }
        Quantity amount = name.equals(CPU)
                ? Quantity.parseCpu(text)
                : isBytes(name) ? Quantity.parseMemory(text) : Quantity.parseCount(text);
        if (isHugePages(name) && amount.value() % pageBytes(name) != 0) {
            throw Failure.badInput(
                    "'" + text + "' is not a whole number of " + name + "; give bytes, not a count of pages");
        }
        all.put(name, amount);
    }

    /** Whether a node could have a resource of this name. */
    public static boolean isKnown(String name) {
        return List.of(CPU, MEMORY, STORAGE).contains(name)
                || isExtended(name)
                || name.matches(HUGE_PAGES + "[1-9]\\d{0,6}[KMG]i");
    }

    private static String usualName(String name) {
        if (isKnown(name)) {
            return isHugePages(name) ? hugePages(pageBytes(name)) : ullageName(name);
        }
        throw Failure.badInput(
                "there is no resource '" + name
                        + "'; choose cpu, memory, ephemeral-storage, huge pages as in hugepages-2Mi, or a name with a domain, as in example.com/gpu");
    }

    /** Ullage's name for one of Katalyst's resources, and any other name as it is. */
    public static String ullageName(String name) {
        return KATALYST_NAMES.getOrDefault(name, name);
    }

    public static boolean isExtended(String name) {
        return name.contains("/")
                && EXTENDED_NAME.matcher(name).matches()
                && !name.contains("kubernetes.io/")
                && !name.startsWith("requests.");
    }

    /** Whether it is a device plugin's to offer. */
    public static boolean isDevice(String name) {
        return name.contains("/") && !name.startsWith("ullage.io/");
    }

    public static boolean isHugePages(String name) {
        return name.startsWith(HUGE_PAGES) && !name.contains("/");
    }

    /** Whether the memory manager places it. */
    public static boolean isMemory(String name) {
        return name.equals(MEMORY) || isHugePages(name);
    }

    public static boolean isBytes(String name) {
        return isMemory(name) || name.equals(STORAGE) || name.equals(RECLAIMED_MEMORY);
    }

    public static String hugePages(long pageBytes) {
        return HUGE_PAGES + Quantity.ofBytes(pageBytes);
    }

    public static long pageBytes(String hugePages) {
        return Quantity.parse(hugePages.substring(HUGE_PAGES.length())).value();
    }

    /** An amount alone, for people. */
    public static String print(String name, long amount) {
        if (isBytes(name)) {
            return amount % (1 << 30) == 0 ? Quantity.ofBytes(amount).toString() : Amounts.bytes(amount);
        }
        return name.equals(CPU) || name.equals(RECLAIMED_CPU) ? Amounts.cpu(amount) : Long.toString(amount);
    }

    public Resources with(String name, Quantity amount) {
        return new Resources(Map.of(name, amount)).orElse(this);
    }

    public Resources only(Predicate<String> wanted) {
        Map<String, Quantity> kept = new HashMap<>(amounts);
        kept.keySet().removeIf(wanted.negate());
        return new Resources(kept);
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

    /** With the reclaimed resources as the CPU and memory that they stand for. */
    Resources asBorrowed() {
        Resources plain = only(name -> !name.equals(RECLAIMED_CPU) && !name.equals(RECLAIMED_MEMORY));
        if (has(RECLAIMED_CPU)) {
            plain = plain.with(CPU, Quantity.ofMillis(amount(RECLAIMED_CPU)));
        }
        return has(RECLAIMED_MEMORY) ? plain.with(MEMORY, Quantity.ofBytes(amount(RECLAIMED_MEMORY))) : plain;
    }

    public Set<String> names() {
        return amounts.keySet();
    }

    public boolean has(String name) {
        return amounts.containsKey(name);
    }

    public boolean isEmpty() {
        return amounts.isEmpty();
    }

    /** In millicores for CPU, and otherwise in whole units. */
    public long amount(String name) {
        Quantity amount = amounts.get(name);
        return amount == null
                ? 0
                : name.equals(CPU) ? Math.min(amount.millis(), 1L << 40) : Math.min(amount.value(), MOST);
    }

    public long millicores() {
        return amount(CPU);
    }

    public long memoryBytes() {
        return amount(MEMORY);
    }
}
