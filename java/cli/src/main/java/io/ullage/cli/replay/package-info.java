/** A recording run through the policies, and the page that shows it. */
@NullMarked
package io.ullage.cli.replay;

import org.jspecify.annotations.NullMarked;
