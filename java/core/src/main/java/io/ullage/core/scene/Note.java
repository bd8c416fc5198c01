package io.ullage.core.scene;

import io.ullage.core.workload.Event;
import org.jspecify.annotations.Nullable;

/** A decision on its way to the log. */
public record Note(Event.Kind kind, @Nullable String workload, String reason) {}
