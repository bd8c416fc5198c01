package io.ullage.core.advisor;

/** Steers a pool's requirement so that one indicator stays at its target. */
final class PoolSizeController {
    /** A gain is CPUs for each factor of e that the indicator is off; a band is the fraction that it may be off. */
    record Indicator(double targetPermille, double gainAbove, double gainBelow, double bandAbove, double bandBelow) {
        static final Indicator STALL = new Indicator(200, 5, 0.9, 0.05, 0.2);
        static final Indicator WAIT = new Indicator(460, 5, 0.9, 0.05, 0.2);
        static final Indicator USAGE = new Indicator(800, 10, 2, 0.01, 0.06);

        double step(long permille) {
            double ratio = Math.max(1, permille) / targetPermille;
            if (ratio - 1 >= -bandBelow && ratio - 1 <= bandAbove) {
                return 0;
            }
            return (ratio > 1 ? gainAbove : gainBelow) * Math.log(ratio);
        }
    }

    private final Indicator indicator;
    private int lastCpus;
    private double total;

    PoolSizeController(Indicator indicator) {
        this.indicator = indicator;
    }

    /** The CPUs that this indicator asks for. Steps add up until the requirement has followed them. */
    double next(int cpus, long permille) {
        total = Math.max(-2, Math.min(10, (cpus == lastCpus ? total : 0) + indicator.step(permille)));
        lastCpus = cpus;
        return cpus + total;
    }
}
