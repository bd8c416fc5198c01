package io.ullage.core.scene;

import java.util.List;

/** The part of a scene that seldom changes. */
public record Cast(Ground ground, List<Tenant> tenants) {}
