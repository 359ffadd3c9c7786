"""What is worked out about an asset, once: roles, the T-pose, travel and retargeting."""
