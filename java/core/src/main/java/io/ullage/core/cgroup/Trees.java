package io.ullage.core.cgroup;

import io.ullage.core.workload.Container;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.QosClass;

/** The layout of Ullage's two trees. Priorities act only among siblings, so batch stands beside the services. */
public record Trees(String name) {
    public CgroupName services() {
        return CgroupName.ENCLOSURE.child(name);
    }

    public CgroupName batch() {
        return CgroupName.ENCLOSURE.child(name + "-reclaimed");
    }

    /** Where killed processes spend their last moments. It exists only then. */
    public CgroupName dying() {
        return CgroupName.ENCLOSURE.child(name + "-dying");
    }

    public CgroupName parentOf(QosClass qosClass) {
        return switch (qosClass) {
            case GUARANTEED -> services();
            case BURSTABLE -> services().child("burstable");
            case BEST_EFFORT -> services().child("besteffort");
        };
    }

    public CgroupName of(Pod pod) {
        CgroupName parent = pod.level() == Level.RECLAIMED ? batch() : parentOf(pod.qosClass());
        return parent.child("pod" + pod.uid());
    }

    /** The prefix keeps a container from being named like one of the kernel's files, such as {@code tasks}. */
    public CgroupName of(Pod pod, Container container) {
        return of(pod).child("ctr-" + container.name());
    }
}
