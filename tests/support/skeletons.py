"""Skeletons with the hierarchies that tools really make, and ways to disguise and pose any rig.

A line is a chain of `name place` items, and hangs from the last joint of the less indented line above it.
A place is a landmark, `a~b` for midway between two, or `x,y,z`; `*role` is the joint's role, and a bare `*`
the role of its landmark. A line with a side, such as `{L}`, is built twice along with all below it.
"""

import numpy as np

from engine_plugin import Channel, Clip, Rig
from engine_plugin.assets import quaternions

LANDMARKS = {
    "floor": (0, 0, 0),
    "hips": (0, 0.98, 0),
    "spine": (0, 1.07, -0.01),
    "chest": (0, 1.2, -0.015),
    "upper_chest": (0, 1.33, -0.025),
    "neck": (0, 1.5, -0.035),
    "head": (0, 1.61, -0.01),
    "crown": (0, 1.8, 0.0),
    "eye": (0.03, 1.68, 0.08),
    "shoulder": (0.04, 1.45, -0.01),
    "upper_arm": (0.18, 1.43, -0.04),
    "lower_arm": (0.46, 1.43, -0.05),
    "hand": (0.72, 1.43, -0.04),
    "knuckle": (0.81, 1.43, -0.04),
    "upper_leg": (0.09, 0.93, 0),
    "lower_leg": (0.09, 0.51, 0.01),
    "foot": (0.09, 0.09, -0.03),
    "toes": (0.09, 0.02, 0.1),
    "toe_tip": (0.09, 0.02, 0.18),
}
SIDES = {
    "left": {"L": "L", "l": "l", "Left": "Left", "left": "left"},
    "right": {"L": "R", "l": "r", "Left": "Right", "left": "right"},
}


def fingers(name, indent):
    """Five fingers of three joints. `name` has places for the finger's name and the joint's number."""
    lines = [" > ".join(f"{name % ('Thumb', n + 1)} {0.75 + 0.025 * n},1.41,{0.025 * n}" for n in range(3))]
    for row, finger in enumerate(("Index", "Middle", "Ring", "Pinky")):
        places = (f"{0.81 + 0.033 * n},1.43,{-0.01 - 0.02 * row}" for n in range(3))
        lines.append(" > ".join(f"{name % (finger, n + 1)} {place}" for n, place in enumerate(places)))
    return "\n".join(" " * indent + line for line in lines)


MIXAMO = (
    """
Armature floor > mixamorig:Hips hips*
 mixamorig:Spine spine* > mixamorig:Spine1 chest* > mixamorig:Spine2 upper_chest*
  mixamorig:Neck neck* > mixamorig:Head head* > mixamorig:HeadTop_End crown
  mixamorig:{Left}Shoulder shoulder* > mixamorig:{Left}Arm upper_arm*
   mixamorig:{Left}ForeArm lower_arm* > mixamorig:{Left}Hand hand*
"""
    + fingers("mixamorig:{Left}Hand%s%d", 4)
    + """
 mixamorig:{Left}UpLeg upper_leg* > mixamorig:{Left}Leg lower_leg* > mixamorig:{Left}Foot foot*
  mixamorig:{Left}ToeBase toes* > mixamorig:{Left}Toe_End toe_tip
"""
)
_RIGIFY_SPINE = """
 DEF-spine hips* > DEF-spine.001 spine* > DEF-spine.002 chest* > DEF-spine.003 upper_chest*
  DEF-spine.004 neck* > DEF-spine.005 neck~head > DEF-spine.006 head*
"""
_RIGIFY_ARM = (
    "DEF-upper_arm.{L} upper_arm* > DEF-upper_arm.{L}.001 upper_arm~lower_arm > DEF-forearm.{L} lower_arm*"
    " > DEF-forearm.{L}.001 lower_arm~hand > DEF-hand.{L} hand*\n"
)
_RIGIFY_LEG = (
    "DEF-thigh.{L} upper_leg* > DEF-thigh.{L}.001 upper_leg~lower_leg > DEF-shin.{L} lower_leg*"
    " > DEF-shin.{L}.001 lower_leg~foot > DEF-foot.{L} foot* > DEF-toe.{L} toes*\n"
)
_UNREAL_IK = """
 ik_foot_root floor
  ik_foot_{l} foot
 ik_hand_root floor > ik_hand_gun -0.72,1.43,-0.04
  ik_hand_{l} hand
"""

HUMANOIDS = {
    "mixamo": MIXAMO,
    "rigify": "root floor"
    + _RIGIFY_SPINE
    + """
 MCH-torso.parent hips > torso hips
  hips spine
  chest spine
  MCH-spine.001 spine > spine_fk.001 spine > tweak_spine hips > ORG-spine hips
   DEF-pelvis.{L} hips
   ORG-thigh.{L} upper_leg > ORG-shin.{L} lower_leg > ORG-foot.{L} foot > ORG-toe.{L} toes
   thigh_fk.{L} upper_leg > shin_fk.{L} lower_leg > foot_fk.{L} foot
   thigh_ik.{L} upper_leg > MCH-shin_ik.{L} lower_leg
   """
    + _RIGIFY_LEG
    + """
  MCH-spine.002 chest > spine_fk.002 chest > tweak_spine.003 upper_chest > ORG-spine.003 upper_chest
   MCH-ROT-neck neck > neck neck > MCH-ROT-head head > head head > ORG-spine.006 head
   ORG-breast.{L} 0.1,1.35,0.05 > DEF-breast.{L} 0.1,1.35,0.05
   shoulder.{L} shoulder > ORG-shoulder.{L} shoulder
    DEF-shoulder.{L} shoulder*
    ORG-upper_arm.{L} upper_arm > ORG-forearm.{L} lower_arm > ORG-hand.{L} hand
    upper_arm_fk.{L} upper_arm > forearm_fk.{L} lower_arm > hand_fk.{L} hand
    """
    + _RIGIFY_ARM
    + """
 hand_ik.{L} hand
 foot_ik.{L} foot > foot_heel_ik.{L} foot
 thigh_ik_target.{L} 0.09,0.5,0.8
""",
    "rigify for games": """
root floor > DEF-spine hips*
 DEF-spine.001 spine* > DEF-spine.002 chest* > DEF-spine.003 upper_chest*
  DEF-spine.004 neck* > DEF-spine.005 neck~head > DEF-spine.006 head*
  DEF-shoulder.{L} shoulder* > """
    + _RIGIFY_ARM
    + fingers("DEF-f_%s.0%d.{L}", 3)
    + "\n "
    + _RIGIFY_LEG,
    "rigify, deforming bones only": "rig floor"
    + _RIGIFY_SPINE
    + " DEF-shoulder.{L} shoulder*\n DEF-pelvis.{L} hips\n "
    + _RIGIFY_ARM
    + " "
    + _RIGIFY_LEG,
    "unreal 4": """
root floor
 pelvis hips*
  spine_01 spine* > spine_02 chest* > spine_03 upper_chest*
   clavicle_{l} shoulder* > upperarm_{l} upper_arm*
    upperarm_twist_01_{l} upper_arm
    lowerarm_{l} lower_arm*
     lowerarm_twist_01_{l} lower_arm~hand
     hand_{l} hand*
"""
    + fingers("%s_0%d_{l}", 6)
    + """
   neck_01 neck* > head head*
  thigh_{l} upper_leg*
   thigh_twist_01_{l} upper_leg~lower_leg
   calf_{l} lower_leg*
    calf_twist_01_{l} lower_leg~foot
    foot_{l} foot* > ball_{l} toes*
"""
    + _UNREAL_IK,
    "unreal 5": """
root floor
 pelvis hips*
  spine_01 0,1.02,0*spine > spine_02 spine > spine_03 0,1.16,0*chest > spine_04 0,1.25,-0.01
   spine_04_latissimus_{l} 0.12,1.3,-0.05
   spine_05 0,1.41,-0.02*upper_chest
    neck_01 neck* > neck_02 neck~head > head head*
    clavicle_pec_{l} 0.1,1.35,0.1
    clavicle_{l} shoulder*
     clavicle_scap_{l} 0.1,1.42,-0.1
     upperarm_{l} upper_arm*
      upperarm_correctiveRoot_{l} upper_arm
       upperarm_fwd_{l} 0.2,1.43,0.02
       upperarm_bck_{l} 0.2,1.43,-0.1
      upperarm_twist_01_{l} upper_arm~lower_arm > upperarm_bicep_{l} 0.33,1.43,0
      lowerarm_{l} lower_arm*
       lowerarm_correctiveRoot_{l} lower_arm > lowerarm_in_{l} 0.46,1.43,-0.02
       lowerarm_twist_01_{l} lower_arm~hand
       hand_{l} hand*
        wrist_inner_{l} 0.72,1.41,-0.04
"""
    + fingers("%s_0%d_{l}", 8)
    + """
  thigh_{l} upper_leg*
   thigh_correctiveRoot_{l} upper_leg > thigh_fwd_{l} 0.09,0.9,0.08
   calf_{l} lower_leg*
    calf_correctiveRoot_{l} lower_leg > calf_knee_{l} 0.09,0.51,0.06
    foot_{l} foot*
     ankle_fwd_{l} 0.09,0.1,0.02
     ball_{l} toes*
"""
    + _UNREAL_IK,
    "biped": """
Bip001 0,0.93,0
 Bip001 Footsteps floor
 Bip001 Pelvis 0,0.93,0*hips > Bip001 Spine spine*
  Bip001 {L} Thigh upper_leg* > Bip001 {L} Calf lower_leg* > Bip001 {L} Foot foot*
   Bip001 {L} Toe0 toes* > Bip001 {L} Toe0Nub toe_tip
  Bip001 Spine1 chest* > Bip001 Spine2 upper_chest* > Bip001 Neck neck*
   Bip001 Head head* > Bip001 HeadNub crown
   Bip001 {L} Clavicle shoulder* > Bip001 {L} UpperArm upper_arm*
    Bip001 {L} ForeTwist lower_arm > Bip001 {L} ForeTwist1 lower_arm~hand
    Bip001 {L} Forearm lower_arm* > Bip001 {L} Hand hand* > Bip001 {L} Finger0 knuckle
""",
    "humanik": """
Character1_Reference floor > Character1_Hips hips*
 Character1_{Left}UpLeg upper_leg* > Character1_{Left}UpLegRoll upper_leg~lower_leg
  Character1_{Left}Leg lower_leg* > Character1_{Left}LegRoll lower_leg~foot
   Character1_{Left}Foot foot* > Character1_{Left}ToeBase toes*
 Character1_Spine spine* > Character1_Spine1 chest* > Character1_Spine2 upper_chest*
  Character1_Neck neck* > Character1_Head head*
  Character1_{Left}Shoulder shoulder* > Character1_{Left}Arm upper_arm*
   Character1_{Left}ArmRoll upper_arm~lower_arm > Character1_{Left}ForeArm lower_arm*
    Character1_{Left}ForeArmRoll lower_arm~hand > Character1_{Left}Hand hand*
""",
    "daz": """
Genesis8Female floor > hip 0,1.02,0*hips
 pelvis 0,1.04,0
  {l}ThighBend upper_leg* > {l}ThighTwist upper_leg~lower_leg > {l}Shin lower_leg* > {l}Foot foot*
   {l}Metatarsals 0.09,0.07,-0.01 > {l}Toe toes* > {l}BigToe toe_tip
 abdomenLower spine* > abdomenUpper spine~chest > chestLower chest*
  {l}Pectoral 0.04,1.32,0
  chestUpper upper_chest*
   neckLower neck* > neckUpper neck~head > head head*
    {l}Eye eye
   {l}Collar shoulder* > {l}ShldrBend upper_arm* > {l}ShldrTwist upper_arm~lower_arm
    {l}ForearmBend lower_arm* > {l}ForearmTwist lower_arm~hand > {l}Hand hand*
"""
    + fingers("{l}%s%d", 5),
    "character creator": """
CC_Base_BoneRoot floor > CC_Base_Hip hips*
 CC_Base_Pelvis hips
  CC_Base_{L}_Thigh upper_leg*
   CC_Base_{L}_ThighTwist01 upper_leg > CC_Base_{L}_ThighTwist02 upper_leg~lower_leg
   CC_Base_{L}_Calf lower_leg*
    CC_Base_{L}_KneeShareBone lower_leg
    CC_Base_{L}_Foot foot*
     CC_Base_{L}_ToeBaseShareBone toes
     CC_Base_{L}_ToeBase toes* > CC_Base_{L}_BigToe1 toe_tip
 CC_Base_Waist spine* > CC_Base_Spine01 chest* > CC_Base_Spine02 upper_chest*
  CC_Base_NeckTwist01 neck* > CC_Base_NeckTwist02 neck~head > CC_Base_Head head*
   CC_Base_FacialBone head
    CC_Base_{L}_Eye eye
  CC_Base_{L}_RibsTwist 0.1,1.33,0.08 > CC_Base_{L}_Breast 0.1,1.33,0.12
  CC_Base_{L}_Clavicle shoulder* > CC_Base_{L}_Upperarm upper_arm*
   CC_Base_{L}_UpperarmTwist01 upper_arm > CC_Base_{L}_UpperarmTwist02 upper_arm~lower_arm
   CC_Base_{L}_Forearm lower_arm*
    CC_Base_{L}_ElbowShareBone lower_arm
    CC_Base_{L}_Hand hand*
"""
    + fingers("CC_Base_{L}_%s%d", 5),
    "vroid": """
Root floor > J_Bip_C_Hips hips*
 J_Bip_C_Spine spine* > J_Bip_C_Chest chest* > J_Bip_C_UpperChest upper_chest*
  J_Sec_{L}_Bust1 0.06,1.33,0.05 > J_Sec_{L}_Bust2 0.07,1.33,0.1
  J_Bip_C_Neck neck* > J_Bip_C_Head head*
   J_Adj_{L}_FaceEye eye
   J_Sec_{L}_A 0.1,1.72,-0.08 > J_Sec_{L}_B 0.16,1.35,-0.14 > J_Sec_{L}_C 0.18,0.98,-0.16
  J_Bip_{L}_Shoulder shoulder* > J_Bip_{L}_UpperArm upper_arm* > J_Bip_{L}_LowerArm lower_arm*
   J_Bip_{L}_Hand hand*
"""
    + fingers("J_Bip_{L}_%s%d", 4)
    + """
 J_Bip_{L}_UpperLeg upper_leg*
  J_Sec_{L}_SkirtSide0 0.16,0.9,0 > J_Sec_{L}_SkirtSide1 0.2,0.75,0 > J_Sec_{L}_SkirtSide2 0.24,0.6,0
  J_Bip_{L}_LowerLeg lower_leg* > J_Bip_{L}_Foot foot* > J_Bip_{L}_ToeBase toes*
""",
    "cmu": """
Hips hips*
 {L}HipJoint hips > {Left}UpLeg upper_leg* > {Left}Leg lower_leg* > {Left}Foot foot* > {Left}ToeBase toes*
 LowerBack hips*spine > Spine chest* > Spine1 upper_chest*
  Neck upper_chest*neck > Neck1 neck > Head 0,1.65,0*head
  {Left}Shoulder upper_chest*shoulder > {Left}Arm upper_arm* > {Left}ForeArm lower_arm* > {Left}Hand hand*
   {Left}FingerBase hand > {Left}HandIndex1 knuckle
   {L}Thumb hand
""",
    "smpl": """
pelvis hips*
 {left}_hip upper_leg* > {left}_knee lower_leg* > {left}_ankle foot* > {left}_foot toes*
 spine1 spine* > spine2 chest* > spine3 upper_chest*
  neck neck* > head head*
  {left}_collar shoulder* > {left}_shoulder upper_arm* > {left}_elbow lower_arm* > {left}_wrist hand*
   {left}_hand knuckle
""",
    "home-made, in German": """
Wurzel floor > Becken hips*
 Bauch spine* > Brust upper_chest*chest
  Kopf head*
  Oberarm.{L} upper_arm* > Unterarm.{L} lower_arm* > Hand.{L} hand*
 Oberschenkel.{L} upper_leg* > Unterschenkel.{L} lower_leg* > Fuss.{L} foot*
""",
    "home-made, numbered": """
Body hips*
 Back1 spine* > Back2 upper_chest*chest
  Back3 neck* > Back4 head*
  Arm1{L} shoulder* > Arm2{L} upper_arm* > Arm3{L} lower_arm* > Arm4{L} hand*
 Leg1{L} upper_leg* > Leg2{L} lower_leg* > Leg3{L} foot* > Leg4{L} toes*
""",
    "home-made, loosely named": """
Root hips*
 Belly spine* > Ribs upper_chest*chest
  Skull head*
  Shoulder_{L} upper_arm* > Arm_{L} lower_arm* > Hand_{L} hand*
 Hip_{L} upper_leg* > Leg_{L} lower_leg* > Foot_{L} foot* > Ball_{L} toes* > Toes_{L} toe_tip
""",
    "advanced skeleton": """
Main floor > DeformationSystem floor > Root_M hips*
 Hip_{L} upper_leg* > HipPart1_{L} upper_leg~lower_leg > Knee_{L} lower_leg* > Ankle_{L} foot*
  Toes_{L} toes* > ToesEnd_{L} toe_tip
 Spine1_M spine* > Chest_M upper_chest*chest
  Neck_M neck* > Head_M head* > HeadEnd_M crown
  Scapula_{L} shoulder* > Shoulder_{L} upper_arm* > ShoulderPart1_{L} upper_arm~lower_arm
   Elbow_{L} lower_arm* > ElbowPart1_{L} lower_arm~hand > Wrist_{L} hand* > Cup_{L} knuckle
""",
    "home-made, without hands and feet": """
hips hips*
 torso spine*
  head head*
  arm_{l} upper_arm* > forearm_{l} lower_arm*
 leg_{l} upper_leg* > shin_{l} lower_leg*
""",
    "demon": """
hips hips*
 tail1 0,0.95,-0.1 > tail2 0,0.7,-0.4 > tail3 0,0.4,-0.8 > tail4 0,0.3,-1.4
 skirt1.{L} 0.14,0.96,0.05 > skirt2.{L} 0.2,0.66,0.1 > skirt3.{L} 0.26,0.36,0.15
 robe1.{L} 0.14,0.96,-0.05 > robe2.{L} 0.2,0.66,-0.1 > robe3.{L} 0.26,0.36,-0.15
 thigh.{L} upper_leg* > shin.{L} lower_leg* > foot.{L} foot* > toe.{L} toes*
 spine spine* > chest upper_chest*chest
  cape1 0,1.45,-0.12 > cape2 0,1,-0.2 > cape3 0,0.5,-0.25
  scabbard 0,1.4,-0.15 > hilt 0.2,1.9,-0.15
  wing1.{L} 0.08,1.4,-0.14 > wing2.{L} 0.5,1.7,-0.3 > wing3.{L} 1,1.8,-0.35 > wing4.{L} 1.4,1.5,-0.4
  neck neck* > head head*
   horn.{L} 0.06,1.75,0 > horn_tip.{L} 0.12,1.95,0
  shoulder.{L} shoulder* > upper_arm.{L} upper_arm* > forearm.{L} lower_arm* > hand.{L} hand*
   sword.{L} 0.8,1.41,-0.04 > blade.{L} 0.8,1.41,0.9
"""
    + fingers("%s%d.{L}", 3),
}

OTHERS = {
    "dog with human names": """
Hips 0,0.6,-0.35
 {Left}UpLeg 0.08,0.56,-0.36 > {Left}Leg 0.08,0.33,-0.28 > {Left}Foot 0.08,0.1,-0.4 > {Left}Toe 0.08,0,-0.35
 Spine 0,0.62,-0.1 > Chest 0,0.62,0.2
  Neck 0,0.68,0.35 > Head 0,0.82,0.45
  {Left}Arm 0.09,0.54,0.28 > {Left}ForeArm 0.09,0.3,0.24 > {Left}Hand 0.09,0.05,0.27
""",
    "giraffe": """
Hips 0,1.7,-0.5
 Thigh.{L} 0.2,1.6,-0.5 > Shin.{L} 0.2,0.85,-0.45 > Foot.{L} 0.2,0.1,-0.55
 Spine 0,2,0 > Chest 0,2.4,0.4
  Neck 0,2.7,0.6 > Head 0,4.5,1.2
  Arm.{L} 0.2,2.3,0.5 > Forearm.{L} 0.2,1.2,0.5 > Hand.{L} 0.2,0.1,0.5
""",
    "lizard": """
Hips 0,0.1,-0.25
 Thigh.{L} 0.05,0.1,-0.25 > Shin.{L} 0.22,0.12,-0.22 > Foot.{L} 0.26,0,-0.33
 Spine 0,0.1,0 > Chest 0,0.1,0.2
  Head 0,0.12,0.4
  Arm.{L} 0.05,0.1,0.22 > Forearm.{L} 0.2,0.12,0.2 > Hand.{L} 0.24,0,0.3
""",
    "raptor": """
Hips 0,1,0
 Thigh.{L} 0.15,0.95,0 > Shin.{L} 0.15,0.55,0.15 > Foot.{L} 0.15,0.15,-0.1 > Toe.{L} 0.15,0,0.05
 Spine 0,1.05,0.3 > Chest 0,1.1,0.6
  Neck 0,1.2,0.8 > Head 0,1.4,1
  Arm.{L} 0.12,1.05,0.7 > Forearm.{L} 0.14,0.85,0.65 > Hand.{L} 0.14,0.8,0.85
""",
    "block pig": """
root floor
 leg-back-{left} 0.1,0.2,-0.2
 body 0,0.3,0
  leg-front-{left} 0.1,0.2,0.2
  head 0,0.35,0.35
""",
    "car": """
car floor > chassis 0,0.5,0
 wheel_front_{l} 0.8,0.35,1.3
 wheel_rear_{l} 0.8,0.35,-1.3
 door_{l} 0.85,0.8,0.6
 mirror_{l} 0.95,1.1,0.7
 steering 0.35,0.9,0.5
 roof 0,1.4,0
""",
    "buggy with suspension arms": """
frame 0,0.5,0
 rear_arm_{l} 0.3,0.5,-1 > rear_hub_{l} 0.7,0.4,-1 > rear_wheel_{l} 0.9,0.35,-1
 axle 0,0.5,1
  bumper 0,0.5,1.5
  upper_arm_{l} 0.3,0.5,1 > lower_arm_{l} 0.7,0.4,1 > front_wheel_{l} 0.9,0.35,1
""",
    "spider": "body 0,0.3,0\n head 0,0.3,0.4\n"
    + "\n".join(
        f" leg{n}a.{{L}} 0.1,0.3,{z} > leg{n}b.{{L}} 0.4,0.5,{2 * z} > leg{n}c.{{L}} 0.7,0,{3 * z}"
        for n, z in enumerate((-0.2, -0.07, 0.07, 0.2))
    ),
    "a hand": "forearm lower_arm > hand hand\n" + fingers("%s%d", 1),
}


def build(text):
    """The rig that a text describes, and the joint that each role should get."""
    lines = [(len(line) - len(line.lstrip()), line.strip()) for line in text.splitlines() if line.strip()]
    names, parents, places, roles = [], [], [], {}

    def add(first, parent, side):
        depth, chain = lines[first]
        for item in chain.split(" > "):
            name, _, place = item.rpartition(" ")
            place, starred, role = place.partition("*")
            points = [LANDMARKS.get(p) or [float(x) for x in p.split(",")] for p in place.split("~")]
            names.append(name.format(**SIDES.get(side, {})))
            parents.append(parent)
            places.append(np.mean(points, axis=0) * (-1 if side == "right" else 1, 1, 1))
            parent = len(names) - 1
            if starred:
                roles["_".join(filter(None, (side, role or place)))] = parent
        for row in range(first + 1, len(lines)):
            if lines[row][0] <= depth:
                break
            if lines[row][0] == depth + 1:
                for below in SIDES if side is None and "{" in lines[row][1] else [side]:
                    add(row, parent, below)

    add(0, -1, None)
    at = np.array([*places, (0, 0, 0)])
    return Rig(names, parents, at[:-1] - at[parents]), roles


def from_matrices(rig, matrices, names=None):
    """The same hierarchy with another rest pose, given in model space."""
    local = np.linalg.inv(np.concatenate([matrices, np.eye(4)[None]])[rig.parents]) @ matrices
    return Rig(names or rig.names, rig.parents, *quaternions.decompose(local), bones=rig.bones.tolist())


def disguised(rig, seed=0, *, rename=True):
    """The same shape, with random local axes and meaningless names."""
    rng = np.random.default_rng(seed)
    spins = quaternions.compose(
        np.zeros(3), quaternions.normalize(rng.normal(size=(len(rig), 4))), np.ones(3)
    )
    names = [f"n{number}" for number in rng.permutation(len(rig))] if rename else None
    return from_matrices(rig, rig.rest_pose.matrices @ spins, names)


def transformed(rig, linear):
    matrix = np.eye(4)
    matrix[:3, :3] = linear
    return from_matrices(rig, matrix @ rig.rest_pose.matrices)


def rotation(axis, degrees):
    return quaternions.to_matrix(quaternions.from_axis_angle(axis, np.radians(degrees)))


X, Y, Z = np.eye(3)
# Turns about model axes, applied in order, each about a role's joint.
POSES = {
    "T": [],
    "A": [
        *(("left_lower_arm", Y, -30), ("left_upper_arm", Z, -48)),
        *(("right_lower_arm", Y, 30), ("right_upper_arm", Z, 48)),
    ],
    "stride": [
        *(("left_lower_arm", Y, -35), ("left_upper_arm", Z, -80), ("left_upper_arm", X, 25)),
        *(("right_lower_arm", Y, 60), ("right_upper_arm", Z, 80), ("right_upper_arm", X, -25)),
        *(("left_foot", X, 10), ("left_lower_leg", X, 15), ("left_upper_leg", X, -25)),
        *(("right_lower_leg", X, 40), ("right_upper_leg", X, 20)),
        ("hips", Y, -7),
    ],
}


def posed(rig, roles, pose):
    """The rig with one of `POSES` as its rest pose."""
    matrices = np.array(rig.rest_pose.matrices)
    for role, axis, degrees in POSES[pose]:
        if role in roles:
            moved = np.arange(len(rig)) == roles[role]
            for joint, parent in enumerate(rig.parents):
                moved[joint] |= parent >= 0 and moved[parent]
            turn, pivot = np.eye(4), matrices[roles[role], :3, 3]
            turn[:3, :3] = rotation(axis, degrees)
            turn[:3, 3] = pivot - turn[:3, :3] @ pivot
            matrices[moved] = turn @ matrices[moved]
    return from_matrices(rig, matrices)


SPACES = {
    "y up": np.eye(3),
    "z up, centimetres": 100 * rotation(X, 90),
    "facing -z": rotation(Y, 180),
    "facing x, tiny": 0.01 * rotation(Y, 90),
    "mirrored": np.diag([-1.0, 1, 1]),
}


def stepping(rig, heading=(0, 0, 1), duty=0.6, *, travels=True, space=None):
    """A gait of one second and 0.8 `heading`, solved in closed form for a rig as `build` makes it.

    The feet stay flat. The left lands at 0.2 s and the right at 0.7 s, and each is down for `duty` seconds.
    """
    times, at = np.linspace(0, 1, 61), rig.rest_pose.joint_position
    stride = 0.8 * np.array(heading)
    drop = 0.1 * Y
    keys = {}
    for side, lands in (("left", 0.2), ("right", 0.7)):
        hip, knee, ankle = (at(f"{side}_{part}") for part in ("upper_leg", "lower_leg", "foot"))
        phase = (times - lands) % 1
        swing = np.clip((phase - duty) / (1 - duty), 0, 1)
        ahead = duty / 2 - phase + swing * swing * (3 - 2 * swing)
        reach = ankle - hip + drop + np.outer(ahead, stride) + np.outer(0.1 * np.sin(np.pi * swing), Y)
        a, b, c = np.linalg.norm(knee - hip), np.linalg.norm(ankle - knee), np.linalg.norm(reach, axis=1)
        at_rest = np.arccos((knee - hip) @ (ankle - knee) / a / b)
        bend = quaternions.from_axis_angle(X, np.arccos((c * c - a * a - b * b) / (2 * a * b)) - at_rest)
        chord = quaternions.normalize(knee - hip + quaternions.rotate(bend, ankle - knee))
        axis = np.cross(chord, reach / c[:, None])
        thigh = quaternions.from_axis_angle(axis, np.arcsin(np.linalg.norm(axis, axis=1)))
        flat = quaternions.inverse(quaternions.multiply(thigh, bend))
        keys |= {f"{side}_upper_leg": thigh, f"{side}_lower_leg": bend, f"{side}_foot": flat}
    hips = rig.rest_pose.translations[rig.index("hips")] - drop + np.outer(times * travels, stride)
    channels = [Channel(rig.index(role), "rotation", times, turns) for role, turns in keys.items()]
    channels.append(Channel(rig.index("hips"), "translation", times, hips))
    if space is not None:  # Only the root changes, so the keys below it hold.
        rig = transformed(rig, space)
    return Clip("steps", rig, channels)


def other_side(role):
    side, _, part = role.partition("_")
    return {"left": f"right_{part}", "right": f"left_{part}"}.get(side, role)


def limb_miss(source, target, times, kinds=("arm", "leg")):
    """The largest angle in degrees between the two clips' limb segments, each in its character's frame."""
    limbs = ("upper_arm", "lower_arm", "hand"), ("upper_leg", "lower_leg", "foot")
    bones = [[f"{s}_{part}" for part in limb[n : n + 2]] for s in SIDES for limb in limbs for n in (0, 1)]
    bones = [bone for bone in bones if bone[0].endswith(kinds)]
    bones = [bone for bone in bones if all(r in c.rig.humanoid for r in bone for c in (source, target))]
    lines = []
    for clip in (source, target):
        humanoid = clip.rig.humanoid
        frame = np.array([humanoid.left, humanoid.up, humanoid.forward])
        poses = [clip.sample(time) for time in times]
        ends = [[[pose.joint_position(humanoid[role]) for role in bone] for bone in bones] for pose in poses]
        lines.append(np.diff(ends, axis=2).reshape(-1, 3) @ frame.T)
    return np.degrees(
        np.arccos(np.clip(np.prod(quaternions.normalize(lines), axis=0).sum(axis=1).min(), -1, 1))
    )
