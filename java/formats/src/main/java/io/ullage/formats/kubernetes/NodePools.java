package io.ullage.formats.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import io.ullage.core.failure.Failure;
import io.ullage.core.settings.PoolSettings;
import io.ullage.core.settings.Settings;
import io.ullage.core.workload.Pod;
import io.ullage.formats.settings.SettingsFile;
import io.ullage.formats.yaml.Scalars;
import io.ullage.formats.yaml.YamlMapping;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The chart's ConfigMap: a list of pools, and a configuration file for each. */
public final class NodePools {
    private static final String LIST = "pools.yaml";

    private NodePools() {}

    /** Returns the settings of the first pool all of whose labels the node has. */
    public static PoolSettings choose(JsonNode configMap, JsonNode node) {
        YamlMapping top = YamlMapping.read(LIST, bytesOf(file(configMap, LIST)));
        List<PoolSettings> matching = new ArrayList<>();
        for (YamlMapping pool : top.sections("pools")) {
            var settings = new PoolSettings(
                    pool.require("name", text -> Pod.requireName("pool", text, 63)),
                    pool.require("lending", Scalars::bool),
                    pool.require("file", name -> file(configMap, name)));
            if (pool.section("nodeSelector")
                    .fold(
                            true,
                            (all, label, value) -> all
                                    && value.equals(node.at("/metadata/labels")
                                            .path(label)
                                            .textValue()))) {
                matching.add(settings);
            }
        }
        top.refuseUnknownKeys();
        return matching.stream()
                .findFirst()
                .orElseThrow(
                        () -> top.error("no pool takes this node; end the list with one that has no nodeSelector"));
    }

    public static Settings parse(PoolSettings pool) {
        return SettingsFile.parseBesideKubelet("pool " + pool.pool(), bytesOf(pool.config()));
    }

    private static String file(JsonNode configMap, String name) {
        return Optional.ofNullable(configMap.path("data").path(name).textValue())
                .orElseThrow(() -> Failure.badInput("the ConfigMap has no " + name + "; add it"));
    }

    private static InputStream bytesOf(String text) {
        return new ByteArrayInputStream(text.getBytes(UTF_8));
    }
}
