package io.ullage.formats.manifest;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ullage.core.failure.Failure;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Refusal;
import io.ullage.formats.yaml.YamlMapping;
import java.util.Locale;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One object that gives pods, before they have their names.
 *
 * @param template with the object's namespace and name. For an object that is refused, it asks for nothing
 * @param generated whether the name is made up from {@code generateName}, and so says nothing of the object's identity
 * @param uid the one that a Pod gives itself
 * @param owner the {@link #key} of its controller
 */
record ManifestWorkload(
        WorkloadKind kind,
        String place,
        Pod template,
        boolean generated,
        @Nullable String uid,
        @Nullable String owner,
        PodCount count,
        @Nullable Refusal refusal,
        @Nullable String warning) {
    static final int MAX_NAME_CHARS = 253;

    /** The API server keeps this much of a prefix, and adds five characters. */
    private static final int MAX_PREFIX_CHARS = 58;

    static ManifestWorkload read(WorkloadKind kind, YamlMapping object, int maxPods) {
        var objections = new Objections();
        Supplier<ManifestWorkload> read = () -> read(kind, object, maxPods, objections);
        if (kind.isStrict()) {
            return read.get();
        }
        return objections.attempt(read).orElseGet(() -> {
            Supplier<YamlMapping> metadata = () -> object.section("metadata");
            Optional<String> name =
                    objections.attempt(() -> metadata.get().require("name", ManifestWorkload::requireName));
            Optional<String> namespace = objections.attempt(() -> namespaceOf(metadata.get()));
            Pod standIn = PodTemplate.standIn(
                    namespace.orElse(Pod.DEFAULT_NAMESPACE), name.orElse(kind.label.toLowerCase(Locale.ROOT)));
            Refusal refusal = objections.refusal().orElseThrow();
            return new ManifestWorkload(
                    kind, object.place(), standIn, name.isEmpty(), null, null, PodCount.ONE, refusal, null);
        });
    }

    private static ManifestWorkload read(WorkloadKind kind, YamlMapping object, int maxPods, Objections objections) {
        if (!object.get("kind", kind.label::equals, true)) {
            throw object.error("kind", "kinds are written with capitals, as in " + kind.label);
        }
        YamlMapping metadata = object.section("metadata");
        String namespace = namespaceOf(metadata);
        Optional<String> prefix = metadata.get("name", String::isEmpty, true)
                ? metadata.unchecked().get("generateName", ManifestWorkload::prefixOf)
                : Optional.empty();
        String name =
                prefix.map(text -> text + "x").orElseGet(() -> metadata.require("name", ManifestWorkload::requireName));
        PodCount asked = PodCount.asked(kind, object);
        PodCount count = objections
                .attempt(() -> asked.running(kind, object.unchecked()))
                .orElse(asked);
        if (count.pods() > maxPods) {
            objections.add(object.error("spec", "it has more than " + maxPods + " pods; plan or apply fewer at once"));
            count = PodCount.ONE;
        }
        Pod template = count.pods() == 0
                ? PodTemplate.standIn(namespace, name)
                : PodTemplate.read(kind.templateOf(object), namespace, name, objections);
        // An API server gives every pod a uid of its own, whatever the manifest says.
        Optional<String> uid = kind == WorkloadKind.POD
                ? metadata.get("uid", text -> text.toLowerCase(Locale.ROOT)).filter(text -> Pod.isName(text, 63))
                : Optional.empty();
        object.refuseNearMisses();
        return new ManifestWorkload(
                kind,
                object.place(),
                prefix.map(text -> template.named(template.uid(), text + digestOf(kind, template)))
                        .orElse(template),
                prefix.isPresent(),
                uid.orElse(null),
                objections
                        .attempt(() -> ownerOf(metadata.unchecked(), namespace))
                        .flatMap(owner -> owner)
                        .orElse(null),
                count,
                objections.refusal().orElse(null),
                objections.firstWarning().orElse(null));
    }

    private static String requireName(String text) {
        return Pod.requireName("name", text, MAX_NAME_CHARS);
    }

    private static String prefixOf(String text) {
        String prefix = text.substring(0, Math.min(text.length(), MAX_PREFIX_CHARS));
        if (prefix.isEmpty() || !Pod.isName(prefix + "x", MAX_NAME_CHARS)) {
            throw Failure.badInput("'" + text + "' cannot start a name; use small letters, digits, '-' and '.'");
        }
        return prefix;
    }

    /** From what the pod asks for, so that one file gives the same name each time, and another file another. */
    private static String digestOf(WorkloadKind kind, Pod template) {
        var asked = new StringBuilder(kind.label);
        template.containers()
                .forEach(container -> asked.append(container.name())
                        .append(container.requests().toText())
                        .append(container.limits().toText()));
        return UUID.nameUUIDFromBytes(asked.toString().getBytes(UTF_8))
                .toString()
                .substring(0, 5);
    }

    private static String namespaceOf(YamlMapping metadata) {
        return metadata.get(
                "namespace",
                text -> text.isEmpty() ? Pod.DEFAULT_NAMESPACE : Pod.requireName("namespace", text, 63),
                Pod.DEFAULT_NAMESPACE);
    }

    private static Optional<String> ownerOf(YamlMapping metadata, String namespace) {
        return metadata.sections("ownerReferences").stream()
                .filter(owner -> owner.get("controller", "true"::equalsIgnoreCase, false)
                        && owner.get("apiVersion", Manifests::isBuiltIn, true))
                .findFirst()
                .map(owner -> key(
                        owner.get("kind", text -> text, ""), namespace + "/" + owner.get("name", text -> text, "")));
    }

    private static String key(String kind, String fullName) {
        return kind + " " + fullName;
    }

    /** What a cluster knows it by. */
    String key() {
        return key(kind.label, template.fullName());
    }

    /** Its containers and requests, over all its pods. */
    long parts() {
        return count.pods()
                * (template.resources().names().size()
                        + template.containers().stream()
                                .mapToLong(each -> 1 + each.requests().names().size())
                                .sum());
    }
}
