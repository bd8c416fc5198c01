package io.ullage.formats.manifest;

import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.quantity.Quantity;
import io.ullage.core.workload.Refusal;
import io.ullage.core.workload.Resources;
import io.ullage.formats.yaml.YamlMapping;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * The requests and limits of a container or a pod. What an API server would refuse is an error. What it would accept,
 * and Ullage cannot give, is left out and objected to.
 */
record ResourceLists(Resources requests, Resources limits) {
    /** Kubernetes needs no digit in it, and bounds none. */
    private static final Pattern QUANTITY =
            Pattern.compile("(?=.)(?:\\+?\\d*+\\.?\\d*+|-0*+\\.?0*+)(?:[eE][+-]?\\d++|[KMGTPE]i|[numkMGTPE])?");

    private static final Pattern NATIVE_NAME = Pattern.compile("[-.a-z0-9]{0,240}kubernetes\\.io/[-.\\w]{1,63}");

    static ResourceLists read(YamlMapping owner, Objections objections) {
        for (String key : List.of("requests", "limits")) {
            if (owner.keys().contains(key)) {
                throw owner.error(key, "it belongs under 'resources:'; indent it there");
            }
        }
        YamlMapping resources = owner.section("resources");
        YamlMapping requests = resources.section("requests");
        YamlMapping limits = resources.section("limits");
        var lists = new ResourceLists(amounts(requests, objections), amounts(limits, objections));
        objectToUnoffered(requests, Set.of(), objections);
        objectToUnoffered(limits, requests.keys(), objections);
        if (resources.isFilled("claims")) {
            objections.add(resources.error(
                    "claims", "resource claims need a kubelet; ask for a device plugin's resource under 'limits:'"));
        }
        resources.refuseUnknownKeys();
        warnOfTinyMemory(requests, objections);
        // An extended resource's request is its limit too.
        if (isTiny(lists.limits.memoryBytes())
                || isTiny(lists.limits.orElse(lists.requests).amount(Resources.RECLAIMED_MEMORY))) {
            objections.add(limits.error(
                    Resources.MEMORY, "nothing can run within less than 1Mi; give the limit a unit, as in 512Mi"));
        }
        return lists;
    }

    static Resources overhead(YamlMapping spec, Objections objections) {
        YamlMapping overhead = spec.section("overhead");
        Resources amounts = amounts(overhead, objections);
        objectToUnoffered(overhead, Set.of(), objections);
        return amounts;
    }

    private static boolean isTiny(long bytes) {
        return bytes > 0 && bytes < Amounts.MIB;
    }

    private static void warnOfTinyMemory(YamlMapping requests, Objections objections) {
        try {
            requests.get(Resources.MEMORY, text -> Quantity.parseSize(KubectlNumbers.decimal(text)));
        } catch (Failure slip) {
            objections.warn(slip);
        }
    }

    private static Resources amounts(YamlMapping list, Objections objections) {
        return list.fold(Resources.NONE, (soFar, name, given) -> {
            String text = KubectlNumbers.decimal(given);
            if (isUnoffered(name) && QUANTITY.matcher(text).matches()) {
                return soFar;
            }
            try {
                return soFar.withParsed(name, inWholeBytes(name, text));
            } catch (Failure e) {
                if (!isValidForServer(name, text)) {
                    throw e;
                }
                objections.add(list.error(name, Failure.describe(e)));
                return soFar;
            }
        });
    }

    /** A cluster rounds {@code 100m} of memory up to a byte. */
    private static String inWholeBytes(String name, String text) {
        return (name.equals(Resources.MEMORY) || name.equals(Resources.STORAGE)) && text.matches("[\\d.]+m")
                ? Long.toString(Quantity.parse(text).value())
                : text;
    }

    private static boolean isValidForServer(String name, String text) {
        if (!Resources.isKnown(name) || !QUANTITY.matcher(text).matches()) {
            return false;
        }
        Quantity amount;
        try {
            amount = Quantity.parse(text);
        } catch (Failure beyondOurSyntax) {
            return true;
        }
        return Resources.isHugePages(name)
                ? amount.value() % Resources.pageBytes(name) == 0
                : !Resources.isExtended(name) || amount.millis() % 1000 == 0;
    }

    /** Names that are valid in a cluster, and that neither a kernel nor a device plugin can offer. */
    private static boolean isUnoffered(String name) {
        return NATIVE_NAME.matcher(name).matches()
                || (Resources.isHugePages(name)
                        && !Resources.isKnown(name)
                        && QUANTITY.matcher(name.substring(name.indexOf('-') + 1))
                                .matches());
    }

    /** @param overridden the names whose amount here is not their request */
    private static void objectToUnoffered(YamlMapping list, Set<String> overridden, Objections objections) {
        list.keys().stream()
                .filter(name -> isUnoffered(name) && !overridden.contains(name))
                .filter(name -> list.get(name, text -> text.matches("\\+?[0.]*[1-9].*"), false))
                .findFirst()
                .ifPresent(name -> objections.add(Refusal.outOf(
                        name, Failure.describe(list.error(name, "this node offers none of it; remove it")))));
    }
}
