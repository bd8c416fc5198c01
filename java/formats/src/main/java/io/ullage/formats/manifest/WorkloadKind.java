package io.ullage.formats.manifest;

import io.ullage.formats.yaml.YamlMapping;
import java.util.Arrays;
import java.util.Optional;

/** The built-in kinds that give pods. When two objects would give a pod the same name, the earlier kind keeps it. */
enum WorkloadKind {
    POD("Pod"),
    STATEFUL_SET("StatefulSet"),
    DEPLOYMENT("Deployment"),
    JOB("Job"),
    DAEMON_SET("DaemonSet"),
    REPLICA_SET("ReplicaSet"),
    REPLICATION_CONTROLLER("ReplicationController"),
    CRON_JOB("CronJob");

    final String label;

    WorkloadKind(String label) {
        this.label = label;
    }

    /** In any case, so that a wrong capital can be pointed out. */
    static Optional<WorkloadKind> resembling(String label) {
        return Arrays.stream(values())
                .filter(kind -> kind.label.equalsIgnoreCase(label))
                .findFirst();
    }

    /** Whether a mistake in such an object makes its file bad. One in any other kind refuses only its own pods. */
    boolean isStrict() {
        return this == POD || this == STATEFUL_SET || this == DEPLOYMENT || this == JOB;
    }

    /** The mapping that holds the pod's metadata and spec. */
    YamlMapping templateOf(YamlMapping object) {
        return switch (this) {
            case POD -> object;
            case CRON_JOB -> JOB.templateOf(object.section("spec").section("jobTemplate"));
            default -> object.section("spec").section("template");
        };
    }
}
