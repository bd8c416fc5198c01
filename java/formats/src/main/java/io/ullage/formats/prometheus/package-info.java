/** The text that services expose to Prometheus. */
@NullMarked
package io.ullage.formats.prometheus;

import org.jspecify.annotations.NullMarked;
