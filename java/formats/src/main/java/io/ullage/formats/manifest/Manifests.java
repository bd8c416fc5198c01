package io.ullage.formats.manifest;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ullage.core.failure.Failure;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Refusal;
import io.ullage.formats.yaml.YamlMapping;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The pods that a cluster of one node would run for some files. What an API server accepts is never an error here. */
public final class Manifests {
    private static final int MAX_PODS = 10_000;
    private static final int MAX_PARTS = 250_000;

    /** A Pod, its ReplicaSet and that one's Deployment are the longest chain of built-in owners. */
    private static final int MAX_OWNERS = 2;

    /** @param refusal why it cannot be admitted to any node. The pod then has its name, and asks for nothing */
    public record Entry(Pod pod, @Nullable Refusal refusal) {}

    /** @param notes one on each thing that was passed over or renamed */
    public record Contents(List<Entry> entries, List<String> notes) {
        public List<Pod> pods() {
            return entries.stream().map(Entry::pod).toList();
        }
    }

    private final List<ManifestWorkload> workloads = new ArrayList<>();
    private final Map<String, ManifestWorkload> latestByKey = new HashMap<>();
    private final List<String> skipped = new ArrayList<>();
    private int podless;
    private int pods;
    private long parts;

    /** Fails with the file, the line and the field. */
    public Manifests add(String file, InputStream bytes) {
        YamlMapping.readAll(file, bytes).forEach(document -> addObject(document, null));
        return this;
    }

    /** The group of every custom resource has a dot, and that of no built-in workload has. */
    static boolean isBuiltIn(String apiVersion) {
        return !apiVersion.matches("[^/]*\\.[^/]*/.*");
    }

    /** @param kindOfList the items of a PodList, say, need not repeat their kind */
    private void addObject(YamlMapping object, @Nullable String kindOfList) {
        String kind = kindOfList == null
                ? object.require("kind", Manifests::kindOf)
                : object.get("kind", Manifests::kindOf, kindOfList);
        String apiVersion = object.unchecked().get("apiVersion", text -> text, "");
        boolean builtIn = isBuiltIn(apiVersion);
        if ((kind.equals("List") || (builtIn && kind.endsWith("List"))) && object.has("items")) {
            object.unchecked()
                    .sections("items")
                    .forEach(item -> addObject(item, kind.equals("List") ? null : kind.replaceFirst("List$", "")));
            return;
        }
        if (builtIn && kind.equalsIgnoreCase("List")) {
            object.refuseNearMisses();
            if (!kind.equals("List")) {
                throw object.error("kind", "kinds are written with capitals, as in List");
            }
        }
        Optional<WorkloadKind> known = WorkloadKind.resembling(kind);
        if (builtIn && known.isPresent()) {
            addWorkload(ManifestWorkload.read(known.get(), object, MAX_PODS), object);
            return;
        }
        countPodless(object);
        skipped.add("%s: skipped the %s %s%s; only a Pod or a built-in controller gives pods"
                .formatted(
                        object.place(),
                        kind,
                        new Objections()
                                .attempt(() -> object.section("metadata").require("name", text -> "'" + text + "'"))
                                .orElse("with no name"),
                        builtIn ? "" : " of " + apiVersion));
    }

    private static String kindOf(String text) {
        if (!text.matches("[A-Za-z][-A-Za-z0-9]{0,99}")) {
            throw Failure.badInput("'" + text + "' is not a kind; give one plain word, such as Pod");
        }
        return text;
    }

    private void countPodless(YamlMapping object) {
        if (++podless > MAX_PODS) {
            throw object.error("that makes more than " + MAX_PODS + " objects that are skipped; remove them");
        }
    }

    private void addWorkload(ManifestWorkload workload, YamlMapping object) {
        ManifestWorkload earlier = workload.generated() ? null : latestByKey.put(workload.key(), workload);
        if (earlier != null
                && workload.kind() == WorkloadKind.POD
                && Math.min(earlier.count().pods(), workload.count().pods()) > 0
                && !earlier.template().equals(workload.template())) {
            throw object.section("metadata")
                    .error(
                            "name",
                            "an earlier pod has the name " + workload.template().fullName() + "; change one");
        }
        if (workload.count().pods() == 0) {
            countPodless(object);
        }
        workloads.add(workload);
        pods += workload.count().pods();
        parts += workload.parts();
        if (pods > MAX_PODS || parts > MAX_PARTS) {
            throw object.error("that makes more than %d pods, or %d containers and requests; split the file"
                    .formatted(MAX_PODS, MAX_PARTS));
        }
    }

    public Contents contents() {
        List<String> notes = new ArrayList<>(skipped);
        List<ManifestWorkload> counted = new ArrayList<>();
        for (ManifestWorkload workload : workloads) {
            Optional<String> cause = whyNoPods(workload);
            cause.ifPresent(text -> notes.add("%s: the %s '%s' gives no pods, since %s"
                    .formatted(
                            workload.place(),
                            workload.kind().label,
                            workload.template().name(),
                            text)));
            if (cause.isEmpty()) {
                counted.add(workload);
                Optional.ofNullable(workload.warning())
                        .filter(unused -> workload.refusal() == null)
                        .ifPresent(notes::add);
            }
        }
        return new Contents(entries(counted, new PodNames(counted, notes::add)), notes);
    }

    /** A dump of a cluster has the same pods as a Deployment, as a ReplicaSet and one by one. */
    @SuppressWarnings("ReferenceEquality") // An object that is given twice may be equal to itself.
    private Optional<String> whyNoPods(ManifestWorkload workload) {
        ManifestWorkload latest = workload.generated() ? workload : latestByKey.getOrDefault(workload.key(), workload);
        if (latest != workload) {
            return Optional.of("the one at " + latest.place() + " replaces it");
        }
        if (workload.count().pods() == 0) {
            return Optional.of(workload.count().whyNone());
        }
        return Stream.iterate(ownerOf(workload), Objects::nonNull, this::ownerOf)
                .limit(MAX_OWNERS)
                .filter(owner ->
                        isAbove(owner.kind(), workload.kind()) && owner.count().pods() > 0)
                .reduce((nearer, farther) -> farther)
                .map(owner -> "those of its " + owner.key() + " are counted");
    }

    private @Nullable ManifestWorkload ownerOf(ManifestWorkload workload) {
        return workload.owner() == null ? null : latestByKey.get(workload.owner());
    }

    private static boolean isAbove(WorkloadKind owner, WorkloadKind owned) {
        return switch (owned) {
            case POD -> owner != WorkloadKind.POD;
            case REPLICA_SET -> owner == WorkloadKind.DEPLOYMENT;
            case JOB -> owner == WorkloadKind.CRON_JOB;
            default -> false;
        };
    }

    /** A uid is made from the name, so that applying a file again finds the same pods. */
    private static List<Entry> entries(List<ManifestWorkload> counted, PodNames names) {
        Set<String> uids = new HashSet<>();
        List<Entry> entries = new ArrayList<>();
        for (ManifestWorkload workload : counted) {
            for (String name : names.of(workload)) {
                String uid = workload.uid();
                for (String seed = workload.template().namespace() + "/" + name;
                        uid == null || !uids.add(uid);
                        seed += "/") {
                    uid = UUID.nameUUIDFromBytes(seed.getBytes(UTF_8)).toString();
                }
                entries.add(new Entry(workload.template().named(uid, name), workload.refusal()));
            }
        }
        return entries;
    }
}
