package io.ullage.core.cgroup;

import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A cgroup's place below the parent cgroup, from its tree's root down. No component holds a slash. */
public record CgroupName(List<String> components) {
    /** The cgroup that Ullage's trees stand in. */
    public static final CgroupName PARENT_CGROUP = new CgroupName(List.of());

    public CgroupName {
        components = List.copyOf(components);
        if (components.stream()
                .anyMatch(part -> part.isEmpty() || part.contains("/") || part.equals(".") || part.equals(".."))) {
            throw new IllegalArgumentException("not a cgroup name: " + components);
        }
    }

    public CgroupName child(String component) {
        return new CgroupName(
                Stream.concat(components.stream(), Stream.of(component)).toList());
    }

    public CgroupName parent() {
        return new CgroupName(components.subList(0, components.size() - 1));
    }

    public String last() {
        return components.get(components.size() - 1);
    }

    public boolean isWithin(CgroupName ancestor) {
        return Collections.indexOfSubList(components, ancestor.components) == 0;
    }

    /** The relative path under the cgroupfs driver. */
    public String path() {
        return String.join("/", components);
    }

    /** The name of its systemd unit, less the suffix. Dashes nest units, so those of a component become underscores. */
    public String unitStem() {
        return components.stream().map(part -> part.replace('-', '_')).collect(Collectors.joining("-"));
    }

    /** The relative path under the systemd driver: a slice for each level. */
    public String slicePath() {
        return IntStream.rangeClosed(1, components.size())
                .mapToObj(depth -> new CgroupName(components.subList(0, depth)).unitStem() + ".slice")
                .collect(Collectors.joining("/"));
    }

    /** The inverse of {@link #slicePath}. The last directory's name says it all. */
    public static CgroupName ofSlicePath(String path) {
        String stem = path.substring(path.lastIndexOf('/') + 1).replaceFirst("\\.slice$", "");
        return new CgroupName(Arrays.stream(stem.split("-", -1))
                .filter(part -> !part.isEmpty())
                .map(part -> part.replace('_', '-'))
                .toList());
    }
}
