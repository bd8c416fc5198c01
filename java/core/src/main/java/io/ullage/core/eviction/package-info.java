/** Who is ended when squeezing has not helped, and when. Each class is given the time, and is for one thread. */
@NullMarked
package io.ullage.core.eviction;

import org.jspecify.annotations.NullMarked;
