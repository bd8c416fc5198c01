/** The advisor: pools, headroom and memory advice. Each class is given the time, and is for one thread. */
@NullMarked
package io.ullage.core.advisor;

import org.jspecify.annotations.NullMarked;
