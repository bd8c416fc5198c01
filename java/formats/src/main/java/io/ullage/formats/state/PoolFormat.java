package io.ullage.formats.state;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.core.settings.PoolSettings;

/** The settings of the node's pool that were last put in force. */
public final class PoolFormat extends LogFormat<PoolSettings> {
    public PoolFormat() {
        super("ullage-pool", 1);
    }

    @Override
    void write(PoolSettings record, ObjectNode json) {
        json.put("pool", record.pool()).put("lending", record.lending()).put("config", record.config());
    }

    @Override
    PoolSettings read(JsonNode json) {
        return new PoolSettings(string(json, "pool"), json.required("lending").asBoolean(), string(json, "config"));
    }
}
