package io.ullage.core.placement;

import io.ullage.core.workload.Refusal;

/** Ends a placement that cannot succeed. It never leaves this package. */
final class NoFitException extends RuntimeException {
    final Refusal refusal;

    NoFitException(Refusal refusal) {
        super(refusal.message(), null, false, false);
        this.refusal = refusal;
    }

    NoFitException(String reason, String message) {
        this(new Refusal(reason, message));
    }
}
