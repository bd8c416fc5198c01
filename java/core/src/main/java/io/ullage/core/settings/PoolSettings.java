package io.ullage.core.settings;

/**
 * What a node takes from its pool.
 *
 * @param config the text of a configuration file
 */
public record PoolSettings(String pool, boolean lending, String config) {}
