"""Plain words for behaviour's statistics, when they are above and below their usual values.

Each key lists the starts of the column names that it describes, and the first match counts. One
landmark's coordinate means nothing alone, so the landmarks are one signal, with no direction.
"""

USUAL = {
    "yaw_deg": ("head turned to the picture's right", "head turned to the picture's left"),
    "pitch_deg": ("head raised", "head lowered"),
    "roll_deg": ("head tilted clockwise", "head tilted anticlockwise"),
    "gaze_x": ("eyes to the picture's right", "eyes to the picture's left"),
    "gaze_y": ("eyes raised", "eyes lowered"),
    "eye_closure": ("eyelids low", "eyes well open"),
    "position_x": ("sitting to the picture's right", "sitting to the picture's left"),
    "position_y": ("high in the picture", "low in the picture"),
    "size": ("close to the camera", "far from the camera"),
    "blinks_per_s": ("blinking often", "blinking seldom"),
    "eyes_shut": ("eyes often shut", "eyes seldom shut"),
    "looking_away": ("often looking away", "seldom looking away"),
    "point": ("the set of the face", "the set of the face"),
}
SIZE = {
    "yaw_deg": ("head turned away", "facing the camera"),
    "roll_deg": ("head tilted", "head upright"),
    "gaze_x": ("eyes to the side", "eyes ahead"),
}
MOVEMENT = {
    "yaw_deg": ("turning the head", "head not turning"),
    "pitch_deg": ("nodding", "not nodding"),
    "roll_deg": ("rocking the head", "head not rocking"),
    "gaze": ("eyes wandering", "steady gaze"),
    "eye_closure": ("eyelids moving", "eyelids still"),
    "position size": ("shifting about", "sitting still"),
    "brow": ("brows moving", "brows still"),
    "eye": ("eyes active", "eyes still"),
    "cheek nose": ("cheeks moving", "cheeks still"),
    "jaw mouth": ("mouth moving", "mouth still"),
    "point": ("how the face moves", "how the face moves"),
}
EXPRESSION = {
    "browDown": "frowning",
    "browInnerUp": "raising the inner brows",
    "browOuterUp": "raising the brows",
    "cheekPuff": "puffing the cheeks",
    "cheekSquint": "raising the cheeks",
    "eyeBlink": "closing the eyes",
    "eyeLookDown": "looking down",
    "eyeLookUp": "looking up",
    "eyeLookIn eyeLookOut": "looking sideways",
    "eyeSquint": "squinting",
    "eyeWide": "widening the eyes",
    "jawForward": "jutting the jaw",
    "jawLeft jawRight mouthLeft mouthRight": "twisting the mouth",
    "jawOpen": "opening the mouth",
    "mouthClose mouthPress": "pressing the lips",
    "mouthDimple": "tightening the mouth's corners",
    "mouthFrown": "turning the mouth down",
    "mouthFunnel mouthPucker": "pursing the lips",
    "mouthLowerDown": "lowering the lower lip",
    "mouthRoll": "drawing the lips in",
    "mouthShrug": "pushing the lips up",
    "mouthSmile": "smiling",
    "mouthStretch": "stretching the mouth",
    "mouthUpperUp": "raising the upper lip",
    "noseSneer": "wrinkling the nose",
}


def words_for(column: str, kind: str) -> tuple[str, str]:
    """`kind` is the statistic's key in the behaviour network's KINDS."""
    tables = {
        "mean": USUAL,
        "size": SIZE,
        "root": {starts: (words, f"less {words}") for starts, words in EXPRESSION.items()},
    }
    table = tables.get(kind, MOVEMENT)
    return next(table[starts] for starts in table if column.startswith(tuple(starts.split())))
