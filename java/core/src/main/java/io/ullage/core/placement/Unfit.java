package io.ullage.core.placement;

import io.ullage.core.workload.Refusal;

/** Ends a placement that cannot succeed. It never leaves this package. */
final class Unfit extends RuntimeException {
    final Refusal refusal;

    Unfit(Refusal refusal) {
        super(refusal.message(), null, false, false);
        this.refusal = refusal;
    }

    Unfit(String reason, String message) {
        this(new Refusal(reason, message));
    }
}
