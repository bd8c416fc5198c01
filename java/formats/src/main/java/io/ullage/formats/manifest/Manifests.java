package io.ullage.formats.manifest;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ullage.core.failure.Failure;
import io.ullage.core.workload.Pod;
import io.ullage.formats.yaml.Scalars;
import io.ullage.formats.yaml.YamlMapping;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The pods of one or more files, all of which are sound, and a note on each thing that was passed over. */
public final class Manifests {
    private static final int MAX_PODS = 10_000;
    private static final int MAX_PARTS = 250_000;

    private final Map<String, Pod> podsByName = new LinkedHashMap<>();
    private final Set<String> uids = new HashSet<>();
    private final List<String> notes = new ArrayList<>();
    private int parts;

    public List<Pod> pods() {
        return List.copyOf(podsByName.values());
    }

    public List<String> notes() {
        return List.copyOf(notes);
    }

    /** Fails with the file, the line and the field. */
    public Manifests add(String file, InputStream bytes) {
        for (YamlMapping document : YamlMapping.readAll(file, bytes)) {
            addObject(document, null);
            document.refuseNearMisses();
        }
        return this;
    }

    /** @param kindOfList the items of a PodList, say, need not repeat their kind */
    private void addObject(YamlMapping object, @Nullable String kindOfList) {
        String kind = kindOfList == null
                ? object.require("kind", Manifests::kindOf)
                : object.get("kind", Manifests::kindOf).orElse(kindOfList);
        if (kind.endsWith("List") && object.has("items")) {
            object.sections("items")
                    .forEach(item -> addObject(item, kind.equals("List") ? null : kind.replaceFirst("List$", "")));
            return;
        }
        YamlMapping metadata = object.section("metadata");
        switch (kind) {
            case "Pod" -> {
                String name = nameOf(metadata);
                String namespace = namespaceOf(metadata);
                String uid = metadata.get("uid", text -> Pod.requireName("uid", text.toLowerCase(Locale.ROOT), 63))
                        .orElseGet(() -> uidOf(namespace, name));
                addPod(metadata, PodTemplate.read(object, uid, namespace, name));
            }
            case "Deployment", "StatefulSet" ->
                addReplicas(metadata, object.section("spec"), "replicas", kind.equals("StatefulSet"));
            case "Job" -> addReplicas(metadata, object.section("spec"), "parallelism", false);
            default -> {
                if (Stream.of("Pod", "Deployment", "StatefulSet", "Job", "List")
                        .anyMatch(known -> !known.equals(kind) && known.equalsIgnoreCase(kind))) {
                    throw object.error("kind", "kinds are written with capitals, as in Pod or StatefulSet");
                }
                if (notes.size() >= MAX_PODS) {
                    throw object.error("that makes more than " + MAX_PODS + " objects that are skipped; remove them");
                }
                notes.add("%s: skipped the %s %s; pods come from a Pod, Deployment, StatefulSet or Job"
                        .formatted(
                                object.place(),
                                kind,
                                metadata.get("name", text -> "'" + text + "'").orElse("with no name")));
            }
        }
    }

    private static String kindOf(String text) {
        if (!text.matches("[A-Za-z][-A-Za-z0-9]{0,99}")) {
            throw Failure.badInput("'" + text + "' is not a kind; give one plain word, such as Pod");
        }
        return text;
    }

    private static String nameOf(YamlMapping metadata) {
        return metadata.require("name", text -> Pod.requireName("name", text, 253));
    }

    /** Replicas are numbered from 0. Only a StatefulSet's first one shows its number. */
    private void addReplicas(YamlMapping metadata, YamlMapping spec, String countKey, boolean numbersFirst) {
        String name = nameOf(metadata);
        int count =
                spec.get(countKey, text -> Scalars.integer(text, 0, MAX_PODS)).orElse(1);
        if (count == 0) {
            notes.add("%s: '%s' has no pods, since its %s is 0".formatted(spec.place(), name, countKey));
            return;
        }
        String namespace = namespaceOf(metadata);
        Pod template = PodTemplate.read(spec.section("template"), uidOf(namespace, name), namespace, name);
        for (int i = 0; i < count; i++) {
            String numbered = i == 0 && !numbersFirst ? name : name + "-" + i;
            addPod(metadata, metadata.checked(() -> template.named(uidOf(namespace, numbered), numbered)));
        }
    }

    private static String namespaceOf(YamlMapping metadata) {
        return metadata.get(
                        "namespace",
                        text -> text.isEmpty() ? Pod.DEFAULT_NAMESPACE : Pod.requireName("namespace", text, 63))
                .orElse(Pod.DEFAULT_NAMESPACE);
    }

    /** From the name, so that applying a file again finds the same pods. */
    private static String uidOf(String namespace, String name) {
        return UUID.nameUUIDFromBytes((namespace + "/" + name).getBytes(UTF_8)).toString();
    }

    private void addPod(YamlMapping metadata, Pod pod) {
        if (podsByName.put(pod.fullName(), pod) != null || !uids.add(pod.uid())) {
            throw metadata.error(
                    "name", "an earlier pod has the name " + pod.fullName() + ", or the same uid; change one");
        }
        parts += pod.demand().resources().size()
                + pod.containers().stream()
                        .mapToInt(each -> 1 + each.requests().names().size())
                        .sum();
        if (podsByName.size() > MAX_PODS || parts > MAX_PARTS) {
            throw metadata.error("that makes more than %d pods, or %d containers and requests; split the file"
                    .formatted(MAX_PODS, MAX_PARTS));
        }
    }
}
