"""How a face shows what it has no morph for. A name that ends in * stands for its Left and Right."""

from typing import TypeAlias

Recipe: TypeAlias = dict[str, float]

# Other names of morphs, as `name_key` gives them: VRoid's, MMD's, Character Creator's and plain words.
ALIASES = {
    "aa": "fclmtha a ah あ",
    "ee": "fclmthe e eh え",
    "ih": "fclmthi i い",
    "oh": "fclmtho o お",
    "ou": "fclmthu u uu oo う",
    "PP": "explosive mbp",
    "FF": "dentallip fv",
    "CH": "affricate",
    "blink": "fcleyeclose eyeblink eyesblink eyesclosed eyeclose eyeclosed まばたき",
    "blinkLeft": "fcleyecloseleft leftblink eyecloseleft ウィンク",
    "blinkRight": "fcleyecloseright rightblink eyecloseright ウィンク右",
    "lookUp": "eyeslookup",
    "lookDown": "eyeslookdown",
    "happy": "fclalljoy joy 笑い",
    "angry": "fclallangry anger 怒り",
    "sad": "fclallsorrow sorrow 困る",
    "relaxed": "fclallfun fun なごみ",
    "surprised": "fclallsurprised surprise びっくり",
    "neutral": "fclallneutral",
    "jawOpen": "mouthopen openmouth",
    # These are only ingredients.
    "smile": "mouthsmile fclmthfun にやり",
    "frown": "mouthfrown fclmthangry",
    "browsDown": "fclbrwangry browsdown",
    "browsUp": "fclbrwsurprised browsup",
    "eyesWide": "fcleyesurprised",
}

# How far each viseme opens the mouth, where "aa" is 1.
OPENING = {
    "aa": 1.0,
    "ee": 0.5,
    "ih": 0.35,
    "oh": 0.7,
    "ou": 0.3,
    "PP": 0.0,
    "FF": 0.08,
    "TH": 0.25,
    "DD": 0.25,
    "kk": 0.35,
    "CH": 0.2,
    "SS": 0.12,
    "nn": 0.22,
    "RR": 0.25,
}

# The first recipe whose first ingredient the face has is used, with as many of the others as it has.
RECIPES: dict[str, list[Recipe]] = {
    "happy": [{"mouthSmile*": 0.85, "cheekSquint*": 0.5, "eyeSquint*": 0.3, "jawOpen": 0.08}, {"smile": 1}],
    "relaxed": [{"mouthSmile*": 0.4, "eyeSquint*": 0.25, "eyeBlink*": 0.15}, {"smile": 0.4}],
    "angry": [{"browDown*": 1, "noseSneer*": 0.5, "mouthFrown*": 0.4, "eyeSquint*": 0.5}, {"browsDown": 1}],
    "sad": [{"browInnerUp": 1, "mouthFrown*": 0.9, "mouthShrugLower": 0.3, "eyeBlink*": 0.2}, {"frown": 1}],
    "surprised": [
        {"eyeWide*": 0.9, "browInnerUp": 0.8, "browOuterUp*": 0.9, "jawOpen": 0.35},
        {"oh": 0.6, "browsUp": 1, "eyesWide": 1},
    ],
    "blink": [{"blink*": 1}, {"eyeBlink*": 1}],
    "lookLeft": [{"eyeLookOutLeft": 1, "eyeLookInRight": 1}],
    "lookRight": [{"eyeLookOutRight": 1, "eyeLookInLeft": 1}],
    "lookUp": [{"eyeLookUp*": 1}],
    "lookDown": [{"eyeLookDown*": 1}],
    "aa": [{"jawOpen": 0.6, "mouthLowerDown*": 0.2}],
    "ee": [{"mouthStretch*": 0.35, "jawOpen": 0.25, "mouthSmile*": 0.2, "mouthLowerDown*": 0.3}, {"ih": 1}],
    "ih": [{"mouthStretch*": 0.3, "jawOpen": 0.15, "mouthSmile*": 0.2, "mouthLowerDown*": 0.3}, {"ee": 0.7}],
    "oh": [{"mouthFunnel": 0.6, "jawOpen": 0.4, "mouthPucker": 0.3}],
    "ou": [{"mouthPucker": 0.9, "mouthFunnel": 0.3, "jawOpen": 0.12}, {"oh": 0.5}],
    "PP": [{"mouthPress*": 0.5, "mouthRollLower": 0.2, "mouthRollUpper": 0.2}],
    "FF": [{"mouthRollLower": 0.6, "mouthUpperUp*": 0.3, "jawOpen": 0.08}, {"ih": 0.15}],
    "TH": [{"tongueOut": 0.25, "jawOpen": 0.18}, {"ee": 0.4}],
    "DD": [{"mouthLowerDown*": 0.3, "jawOpen": 0.14}, {"ih": 0.45, "aa": 0.1}],
    "kk": [{"mouthLowerDown*": 0.3, "jawOpen": 0.2}, {"ee": 0.35, "aa": 0.15}],
    "CH": [{"mouthFunnel": 0.55, "mouthUpperUp*": 0.2, "jawOpen": 0.06}, {"ou": 0.4, "ih": 0.3}],
    "SS": [{"mouthLowerDown*": 0.4, "mouthUpperUp*": 0.2, "mouthStretch*": 0.2}, {"ih": 0.45}],
    "nn": [{"mouthLowerDown*": 0.2, "jawOpen": 0.12}, {"ih": 0.3, "aa": 0.1}],
    "RR": [{"mouthFunnel": 0.35, "jawOpen": 0.12}, {"ou": 0.5, "aa": 0.1}],
    "jawOpen": [{"aa": 1}],
    "mouthFunnel": [{"oh": 0.6}],
    "mouthPucker": [{"ou": 0.7}],
    "browInnerUp": [{"browsUp": 0.5}],
}
for _side, _other in ("Left", "Right"), ("Right", "Left"):
    RECIPES |= {
        f"blink{_side}": [{f"eyeBlink{_side}": 1}, {"blink": 0.5}],
        f"eyeBlink{_side}": [{f"blink{_side}": 1}, {"blink": 0.5}],
        f"eyeLookOut{_side}": [{f"look{_side}": 0.5}],
        f"eyeLookIn{_side}": [{f"look{_other}": 0.5}],
        f"eyeLookUp{_side}": [{"lookUp": 0.5}],
        f"eyeLookDown{_side}": [{"lookDown": 0.5}],
        f"eyeWide{_side}": [{"eyesWide": 0.5}],
        f"browDown{_side}": [{"browsDown": 0.5}, {"angry": 0.3}],
        f"browOuterUp{_side}": [{"browsUp": 0.25}],
        f"mouthSmile{_side}": [{"smile": 0.5}, {"relaxed": 0.5}, {"happy": 0.5}],
        f"mouthFrown{_side}": [{"frown": 0.5}, {"sad": 0.3}],
        f"mouthStretch{_side}": [{"ih": 0.3}],
    }
