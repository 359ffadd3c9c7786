"""The player's character."""

import math

import numpy as np

from engine_plugin import (
    AnimationPlayer,
    Attachment,
    Breathing,
    CharacterMover,
    FootPlacement,
    Idle,
    JointOffset,
    LookAt,
    ProceduralPose,
    Skeleton,
    SpringChain,
    State,
    StateMachine,
    Transform,
    Transition,
    spawn,
)
from engine_plugin.demos.support import props
from engine_plugin.demos.support.casting import Cast
from engine_plugin.demos.support.fitting import HEIGHT, held_by, neck_of
from engine_plugin.demos.support.shapes import X, swing


class Hero:
    """An entity and its components. Set `mover.wish`, and call `animate` on every frame."""

    def __init__(self, cast: Cast) -> None:
        self.cast, model = cast, cast.model
        self.transform, self.skeleton = Transform(), Skeleton(model.rig)
        self.player, self.machine = AnimationPlayer(model.clips), _locomotion(cast)
        self.mover = CharacterMover(float(np.clip(model.bounds[1, 2], 0.3, 0.7)), HEIGHT)
        has_head, neck = "head" in model.rig.humanoid, neck_of(model)
        self.gaze = LookAt(smoothing=0.2, joints=neck if neck and not has_head else None)
        self.tilt = JointOffset(0, X)

        pose = ProceduralPose()
        if cast.humanoid:
            pose.add(Breathing())
            pose.add(FootPlacement(self.mover.ground_height, max_step=0.9, smoothing=0.025))
        else:
            pose.add(self.tilt)  # a creature has no feet that we know, so all of it leans with the ground
        if has_head or neck:
            pose.add(self.gaze)
        if "tail_1" in model.rig.names:
            pose.add(SpringChain("tail_1"))
        self.entity = spawn(model, self.transform, self.skeleton, self.player, self.machine, self.mover, pose)
        self.carried = _give_something_to_carry(cast, self.entity)

    def animate(self, dt: float) -> None:
        self.machine["speed"] = self.mover.speed
        self.cast.match_pace(self.player, self.mover.speed)
        if not self.cast.humanoid:
            x, _, z = (self.transform.position + np.outer((-0.4, 0.4), self.transform.forward)).T
            behind, ahead = self.mover.ground_height(x, z)
            slope = math.atan2(behind - ahead, 0.8) if abs(behind - ahead) < 0.5 else 0
            self.tilt.angle += (slope - self.tilt.angle) * (1 - math.exp(-10 * dt))

    def wave(self) -> None:
        """With the upper body, over whatever the legs do."""
        if "wave" in self.cast.clips:
            roles = self.cast.model.rig.humanoid
            mask = {"chest": 0.5, "left_shoulder": 0, "left_upper_arm": 0}
            mask |= {"right_shoulder": 1, "right_upper_arm": 1}
            mask = {role: weight for role, weight in mask.items() if role in roles}
            self.player.play(
                self.cast.clips["wave"], priority=1, mask=mask, loop=False, fade=0.25, fade_out=0.3
            )


def _locomotion(cast: Cast) -> StateMachine:
    """One gait at a time: a lasting blend of two would slide, since their feet are down for unlike spans."""
    idle, walk, run = (cast.clips.get(part) for part in ("idle", "walk", "run"))
    brisk = min(1.5 * cast.walk_speed, (cast.walk_speed + cast.run_speed) / 2)
    states = {
        "idle": State(Idle() if cast.humanoid else idle),
        "walk": State(walk, sync="legs"),
        "run": State(run, sync="legs"),
    }
    transitions = [
        Transition("idle", "walk", "speed > 0.1"),
        Transition(("walk", "run"), "idle", "speed < 0.05", fade=0.3),
        Transition("walk", "run", f"speed > {brisk}"),
        Transition("run", "walk", f"speed < {0.9 * brisk}"),
    ]
    if cast.humanoid and idle:  # after a while, the model's own idle takes over from ours
        states["wait"] = State(idle)
        transitions += [
            Transition("idle", "wait", exit_time=2, fade=0.6),
            Transition("wait", "walk", "speed > 0.1"),
        ]
    return StateMachine(states, transitions)


def _give_something_to_carry(cast: Cast, hero: int) -> int | None:
    """A lantern that swings from the left hand, if that is free. With no such hand, a pennant on the back."""
    model, rest = cast.model, cast.model.rig.rest_pose
    if held_by(model, "left_hand"):
        return None
    if {"left_hand", "left_lower_arm"} <= model.rig.humanoid.keys():
        arm = rest.joint_position("left_hand") - rest.joint_position("left_lower_arm")
        grip, hanging = 0.09 * arm / (np.linalg.norm(arm) or 1), swing((0, -1, 0), arm)
        socket = Attachment(hero, "left_hand", position=grip, rotation=hanging, space="model")
        dangle = SpringChain("handle", frequency=0.6, damping=0.8, gravity=(0, -30, 0), max_angle=2.5)
        return spawn(props.lantern(), socket, ProceduralPose(dangle))
    bones = model.rig.bones if model.rig.bones.size else np.arange(len(model.rig))
    middle = (0, 0.55 * model.bounds[1, 1], 0)
    back = int(bones[np.linalg.norm(rest.matrices[bones, :3, 3] - middle, axis=1).argmin()])
    lean, behind = swing((0, 1, 0), (0, 1, -0.5 if cast.humanoid else 0)), (0, 0, -0.25 * cast.humanoid)
    return spawn(props.pennant(), Attachment(hero, back, position=behind, rotation=lean, space="model"))
