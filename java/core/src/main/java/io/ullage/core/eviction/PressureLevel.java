package io.ullage.core.eviction;

import io.ullage.core.workload.Labelled;

/** Soft pressure is a condition of the node. Hard pressure takes victims too. */
public enum PressureLevel implements Labelled {
    NONE,
    SOFT,
    HARD
}
