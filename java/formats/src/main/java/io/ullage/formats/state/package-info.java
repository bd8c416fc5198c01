/** The files in the state folder. Every later release must open them, so each member is spelled out here. */
@NullMarked
package io.ullage.formats.state;

import org.jspecify.annotations.NullMarked;
