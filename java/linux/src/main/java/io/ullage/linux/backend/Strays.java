package io.ullage.linux.backend;

import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.Resources;
import java.util.List;
import java.util.Map;

/** Stands in for workloads whose records are lost. Their names are lost with them. */
final class Strays {
    private Strays() {}

    static Allocation allocation(
            String uid, Level level, Map<String, String> requests, Map<String, String> limits, ProcessId process) {
        var main = new Container("main", Resources.parse(requests), Resources.parse(limits));
        return new Allocation(new Pod(uid, "recovered", uid, level, 0, Pod.DEFAULT_GRACE, List.of(main)), process);
    }
}
