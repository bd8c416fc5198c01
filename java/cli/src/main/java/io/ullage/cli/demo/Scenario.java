package io.ullage.cli.demo;

import java.time.Duration;

/** What happens to the service, and how one arm's turn at it is run. */
interface Scenario {

    /** Runs one arm. All arms of a round get the same seed, and so the same requests at the same moments. */
    TrialResult play(Arm arm, long seed, Duration length);
}
