"""The names and units of what is measured in each frame.

Positive is toward the picture's right, up, and clockwise. Every unit keeps its precision in
float16. A frame without a face has `found` 0, and NaN in every other column.
"""

POSE = ("yaw_deg", "pitch_deg", "roll_deg")
"""The head's angles to the axis of a camera whose vertical field of view is 63 degrees."""

GAZE = ("gaze_x", "gaze_y")
"""How far the irises are from looking where the head points, in halves of an eye's width."""

# fmt: off
BLENDSHAPES = (
    "_neutral", "browDownLeft", "browDownRight", "browInnerUp", "browOuterUpLeft",
    "browOuterUpRight", "cheekPuff", "cheekSquintLeft", "cheekSquintRight", "eyeBlinkLeft",
    "eyeBlinkRight", "eyeLookDownLeft", "eyeLookDownRight", "eyeLookInLeft", "eyeLookInRight",
    "eyeLookOutLeft", "eyeLookOutRight", "eyeLookUpLeft", "eyeLookUpRight", "eyeSquintLeft",
    "eyeSquintRight", "eyeWideLeft", "eyeWideRight", "jawForward", "jawLeft", "jawOpen", "jawRight",
    "mouthClose", "mouthDimpleLeft", "mouthDimpleRight", "mouthFrownLeft", "mouthFrownRight",
    "mouthFunnel", "mouthLeft", "mouthLowerDownLeft", "mouthLowerDownRight", "mouthPressLeft",
    "mouthPressRight", "mouthPucker", "mouthRight", "mouthRollLower", "mouthRollUpper",
    "mouthShrugLower", "mouthShrugUpper", "mouthSmileLeft", "mouthSmileRight", "mouthStretchLeft",
    "mouthStretchRight", "mouthUpperUpLeft", "mouthUpperUpRight", "noseSneerLeft", "noseSneerRight",
)
"""Scores from 0 to 1. Left and right in these names are the person's own."""

KEY_POINTS = (
    0, 1, 4, 5, 6, 7, 8, 10, 13, 14, 17, 21, 33, 37, 39, 40, 46, 52, 53, 54, 55, 58, 61, 63, 65, 66,
    67, 70, 78, 80, 81, 82, 84, 87, 88, 91, 93, 95, 103, 105, 107, 109, 127, 132, 133, 136, 144,
    145, 146, 148, 149, 150, 152, 153, 154, 155, 157, 158, 159, 160, 161, 162, 163, 168, 172, 173,
    176, 178, 181, 185, 191, 195, 197, 234, 246, 249, 251, 263, 267, 269, 270, 276, 282, 283, 284,
    285, 288, 291, 293, 295, 296, 297, 300, 308, 310, 311, 312, 314, 317, 318, 321, 323, 324, 332,
    334, 336, 338, 356, 361, 362, 365, 373, 374, 375, 377, 378, 379, 380, 381, 382, 384, 385, 386,
    387, 388, 389, 390, 397, 398, 400, 402, 405, 409, 415, 454, 466, 468, 469, 470, 471, 472, 473,
    474, 475, 476, 477,
)
"""The 146 points that the blendshape network reads: brows, eyes, irises, nose, lips and outline."""
# fmt: on

POSITION = ("position_x", "position_y", "size")
"""The mesh's box in shares of the frame: its centre from the frame's centre, so from -0.5 to 0.5,
and its longer side over the frame's height."""

LANDMARKS = tuple(f"point{point}_{axis}_cm" for point in KEY_POINTS for axis in "xyz")
"""The key points, turned and scaled onto the canonical face. z is toward the camera."""

GROUPS = {
    "found": ("found",),
    "pose": POSE,
    "gaze": GAZE,
    "eye_closure": ("eye_closure",),  # the mean of the two blink scores
    "blendshapes": BLENDSHAPES,
    "position": POSITION,
    "landmarks": LANDMARKS,
}
COLUMNS = tuple(name for names in GROUPS.values() for name in names)
