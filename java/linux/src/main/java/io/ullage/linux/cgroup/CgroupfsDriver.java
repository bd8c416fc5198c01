package io.ullage.linux.cgroup;

import io.ullage.core.cgroup.CgroupName;
import io.ullage.core.cgroup.CgroupValues;
import io.ullage.core.lending.CpuLimits;
import java.util.Optional;

/** For a subtree that is Ullage's own: there is nobody to ask or notify. */
public final class CgroupfsDriver implements CgroupDriver {
    @Override
    public String pathOf(CgroupName name) {
        return name.path();
    }

    @Override
    public String pathOfLeaf(CgroupName name) {
        return name.path();
    }

    @Override
    public Optional<CgroupName> nameOf(CgroupName parent, String entry) {
        return Optional.of(parent.child(entry));
    }

    @Override
    public void announce(CgroupName name, CgroupValues values) {}

    @Override
    public void announceLeaf(CgroupName name, CgroupValues values, int pid) {}

    @Override
    public boolean rememberBatchLimits(CgroupName name, boolean idle, CpuLimits cpu, long memoryBytes) {
        return false;
    }

    @Override
    public void withdraw(CgroupName name) {}

    @Override
    public void close() {}
}
