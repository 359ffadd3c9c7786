"""The names that a `Face` knows on every model."""

EMOTIONS = "happy", "angry", "sad", "relaxed", "surprised", "neutral"
VOWELS = "aa", "ee", "ih", "oh", "ou"
VISEMES = (*VOWELS, "PP", "FF", "TH", "DD", "kk", "CH", "SS", "nn", "RR")  # Oculus's, with VRM's vowels.
BLINKS = "blink", "blinkLeft", "blinkRight"
LOOKS = "lookLeft", "lookRight", "lookUp", "lookDown"


def _sided(*names: str) -> list[str]:
    return [f"{name}{side}" for name in names for side in ("Left", "Right")]


# In the order of the alphabet.
ARKIT = tuple(
    sorted(
        [
            *_sided("browDown", "browOuterUp", "cheekSquint", "eyeBlink", "eyeSquint", "eyeWide", "jaw"),
            *_sided("eyeLookDown", "eyeLookIn", "eyeLookOut", "eyeLookUp", "mouth", "noseSneer"),
            *_sided("mouthDimple", "mouthFrown", "mouthLowerDown", "mouthPress", "mouthSmile"),
            *_sided("mouthStretch", "mouthUpperUp"),
            *(
                "browInnerUp",
                "cheekPuff",
                "jawForward",
                "jawOpen",
                "mouthClose",
                "mouthFunnel",
                "mouthPucker",
            ),
            *("mouthRollLower", "mouthRollUpper", "mouthShrugLower", "mouthShrugUpper", "tongueOut"),
        ]
    )
)
# Kernels count on this order.
STANDARD = (*VISEMES, *BLINKS, *LOOKS, *EMOTIONS, *ARKIT)
# Oculus's and VRM 0.x's names for some of those.
SYNONYMS = {
    "A": "aa",
    "E": "ee",
    "I": "ih",
    "O": "oh",
    "U": "ou",
    "sil": "neutral",
    "joy": "happy",
    "sorrow": "sad",
    "fun": "relaxed",
    "blink_l": "blinkLeft",
    "blink_r": "blinkRight",
}
