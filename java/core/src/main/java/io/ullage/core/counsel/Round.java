package io.ullage.core.counsel;

import io.ullage.core.advice.Advice;
import io.ullage.core.eviction.Ruling;
import io.ullage.core.scene.Note;
import io.ullage.core.scene.Scene;
import java.util.List;

/** One scene, and all that was decided on it. */
public record Round(Scene scene, Advice advice, Ruling ruling, List<Note> notes) {}
